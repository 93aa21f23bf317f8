#!/bin/sh
# Usage: sanitized-lua.sh LUA WRAPPER. Writes a script that runs LUA with AddressSanitizer's runtime loaded first. It
# asks the loader directly, as LD_PRELOAD would also reach every shell and tool that a spec starts.
set -e
lua=$(command -v "$1")
loader=$(ldd "$lua" | awk '/ld-linux/ { print $1 }')
mkdir -p "$(dirname "$2")"
cat > "$2" << END
#!/bin/sh
exec '$loader' --argv0 "\$0" --preload '$(${CC:-cc} -print-file-name=libasan.so)' '$lua' "\$@"
END
chmod +x "$2"
