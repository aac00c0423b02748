# Shipped experiments whose scripts were reworded, though what they measure is the same. Each row gives the digest
# that an experiment has now, and the one under which its runs are stored. Any further edit makes its points new.
---
'8817290e8d720bf1': '7f30400811e6d3c4'  # atc11/apache
'6dff22f17e75dd1f': '16a12cfc8e6f0f1b'  # atc11/cycles and 3 more
'b57448f472b25f2f': '87e1043e585afc84'  # atc11/latency
'405313a21a4f1010': 'b8d37839e7b894e8'  # atc11/oltp
'8987511e2f26056e': '32c302483e8cf062'  # atc11/stream and 5 more
'f4cbc55876714031': '45e9122be7289aab'  # atc15/breakdown
'97f19033bd2ae932': '3ac78a882b4b6fbe'  # atc15/instances
'fc8174ef807326e6': '3b0fc236b8c81cfe'  # atc15/page-tables
'ef70d24f9aae865f': '3317d553fc7bbd8f'  # atc15/parallel-rr and 1 more
'e2c78b13b9c72c66': '463038a6daae88a7'  # designs/allocators and 5 more
'd2e52da7b21e56a6': '86ea24e12ba393b0'  # designs/interference
'9673cd6f2a5a1818': '3a682d60c143e0a6'  # designs/remapping and 17 more
'aa09bacd3ee797e0': 'c049f0755f8fde4d'  # designs/search-trace
'c440d8f53e7c343e': 'c445ccfba2802dea'  # disk/blocks and 4 more
'5cd4340bb38e2492': '157c1a0987cd7159'  # disk/windows
'692702719c8ac032': '63f7781624089f9a'  # fast15/clients
'de7f2a42cb362522': '0e5ee7fe12c1b64c'  # fast15/requests
'784319670d8bca98': '0f891e7a4e30a584'  # fast15/searches
'fec226499b53b361': 'b93377c57f82ec90'  # fast15/web
'd58476de752cebd1': '040f2fec9c9a58be'  # newer/sending and 1 more
'0f74f90efd049cbc': '64351a6b4597f627'  # peerj23/memcached
