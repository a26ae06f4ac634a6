flows: flows

services:
  stock:
    url: ${STOCK_URL} # http://127.0.0.1:9003
