set -e
[[ ! -e $STORAGE/break-build-$GPU_TYPE ]] || { echo "library.c:1: error: a simulated failure on $GPU_TYPE"; exit 2; }
echo 'int speed(void) { return 100; }' >library.c
ccache gcc -g -c "$PWD/library.c" -o library.o
ccache --print-stats | grep cache_hit
