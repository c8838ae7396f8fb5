# carry_program PROGRAM FOLDER
# Copies a program with its loader and libraries, so that FOLDER/run starts it on any Linux of this architecture.
carry_program() {
  mkdir -p "$2"
  loader=
  for library in $(ldd "$1" 2>/dev/null | sed -n 's|^[^/]*\(/.*\) (0x.*|\1|p'); do
    case ${library##*/} in ld-* | ld64.so*) loader=${library##*/} ;; esac
    replace_file "$library" "$2/${library##*/}"
  done
  replace_file "$1" "$2/program"
  start=${loader:+"\"\$here/$loader\" --library-path \"\$here\" "}
  printf '#!/bin/sh\nhere=${0%%/*}\nexec %s"$here/program" "$@"\n' "$start" >"$2/run.new"
  chmod 700 "$2/run.new"
  mv -f "$2/run.new" "$2/run"
}

# By rename, since the old file may be running.
replace_file() {
  rm -f "$2.new"
  cp -L "$1" "$2.new"
  mv -f "$2.new" "$2"
}
