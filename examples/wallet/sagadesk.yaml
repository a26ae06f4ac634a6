flows: flows

services:
  wallet:
    url: ${WALLET_URL} # http://127.0.0.1:9002
