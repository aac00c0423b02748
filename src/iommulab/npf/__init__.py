"""Has NPF read and run the scripts.

NPF keeps globals, changes directory and calls sys.exit, so it lives in a worker process. The rest of
iommulab uses only `client` and `messages`.
"""
