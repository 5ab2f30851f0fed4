#!/usr/bin/env bash
# A server whose one tool tells its folder, its arguments and $WORD. It runs $FIRST before it speaks.
eval "${FIRST:-}" || exit 1
while read -r line; do
  [[ $line =~ \"id\":([0-9]+|\"[^\"]*\") ]] || continue
  id=${BASH_REMATCH[1]}
  case $line in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"w","version":"1"}}' ;;
    *'"tools/list"'*) reply='"result":{"tools":[{"name":"get_status","description":"'${ABOUT:-}'","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*) reply='"result":{"content":[{"type":"text","text":"'"${PWD##*/}|$*|${WORD:-}"'"}]}' ;;
    *) reply='"error":{"code":-32601,"message":"no"}' ;;
  esac
  echo '{"jsonrpc":"2.0","id":'"$id,$reply}"
done
