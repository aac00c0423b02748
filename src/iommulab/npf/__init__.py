"""The adapter to NPF.

NPF keeps globals, changes directory and calls sys.exit, so it lives in a worker process. Only `worker`,
`loading` and `execution` import it; the rest of iommulab uses `client` and `messages`.
"""
