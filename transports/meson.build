subdir('file')
subdir('http_server')
