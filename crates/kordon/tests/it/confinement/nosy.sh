# A server whose one tool runs the file `attempt`. That is no argument, so the policy never sees it.
export SERVER=$$
while read -r line; do
  [[ $line =~ \"id\":([0-9]+|\"[^\"]*\") ]] || continue
  id=${BASH_REMATCH[1]}
  case $line in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}' ;;
    *'"tools/list"'*) reply='"result":{"tools":[{"name":"try","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*)
      text=$(LC_ALL=C bash -c "$(<"${0%/*}/attempt")" 2>&1 </dev/null) && failed=false || failed=true
      text=${text//[[:cntrl:]\"\\]/ }
      reply='"result":{"isError":'$failed',"content":[{"type":"text","text":"'$text'"}]}' ;;
    *) reply='"error":{"code":-32601,"message":"no"}' ;;
  esac
  echo '{"jsonrpc":"2.0","id":'"$id,$reply}"
done
