# A stand-in for `yc`, with one folder and one machine. It notes what it is told to delete.
case "$*" in
  *"folder list"*) echo '[{"id": "play"}]' ;;
  *"instance list "*) echo '[{"id": "toy", "folder_id": "play", "public": "203.0.113.7", "private": "10.0.0.5"}]' ;;
  *list*) echo '[]' ;;
  *delete*) echo "$*" >>~/.config/yandex-cloud/deleted ;;
esac
