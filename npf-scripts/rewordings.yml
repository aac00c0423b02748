# Shipped experiments whose scripts were reworded, though what they measure is the same. Each row gives the digest
# that an experiment has now, and the one under which its runs are stored. Any further edit makes its points new.
---
'76331b315f429a85': '7f30400811e6d3c4'  # atc11/apache
'92d85f4413030245': '16a12cfc8e6f0f1b'  # atc11/cycles and 3 more
'2cc2ae625541daa7': '87e1043e585afc84'  # atc11/latency
'e6ee5e60698fe7b6': 'b8d37839e7b894e8'  # atc11/oltp
'0f7558b626d8aab7': '32c302483e8cf062'  # atc11/stream and 5 more
'563812c9f0afbe10': '45e9122be7289aab'  # atc15/breakdown
'efa094484e5a8aad': '3ac78a882b4b6fbe'  # atc15/instances
'110e98b35c10d5b8': '3b0fc236b8c81cfe'  # atc15/page-tables
'84a2465063bc49d9': '3317d553fc7bbd8f'  # atc15/parallel-rr and 1 more
'f3e5c4327914ff6e': '463038a6daae88a7'  # designs/allocators and 5 more
'4fb84dc6b0410042': '86ea24e12ba393b0'  # designs/interference
'7c1167b3d08fd0aa': '3a682d60c143e0a6'  # designs/remapping and 17 more
'3b9793292748fbac': 'c049f0755f8fde4d'  # designs/search-trace
'c440d8f53e7c343e': 'c445ccfba2802dea'  # disk/blocks and 4 more
'5cd4340bb38e2492': '157c1a0987cd7159'  # disk/windows
'3cf27456af8f361c': '63f7781624089f9a'  # fast15/clients
'bed52dd0b5986ee5': '0e5ee7fe12c1b64c'  # fast15/requests
'f9e7a72593eb4576': '0f891e7a4e30a584'  # fast15/searches
'4e51cc1b69d236e6': 'b93377c57f82ec90'  # fast15/web
'cedd06ec7ade6044': '040f2fec9c9a58be'  # newer/sending and 1 more
'46a47f27a9278adc': '64351a6b4597f627'  # peerj23/memcached
