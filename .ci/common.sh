# shellcheck shell=bash
# What the checks share.
source "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"
source scripts/targets.sh

install_test_tools
with_tests=(-DPIPELINE_TESTS=ON -DPIPELINE_WERROR=ON -DPython3_EXECUTABLE="$VIRTUAL_ENV/bin/python")
# Only the packages carry kernels for every GPU. One architecture shows that this machine's nvcc takes them too.
native_options=("${with_tests[@]}" -DPIPELINE_CUDA_ARCHITECTURES=sm_90)

# Wine's services hold the output of the program that starts them, so they start here and stay until the end.
start_wine() {
    install_packages wine wine64
    export WINEPREFIX=$cache/wine
    mkdir -p "$WINEPREFIX"
    wineserver --persistent
    trap 'wineserver --kill' EXIT
    scripts/wine wineboot &>/dev/null
}
