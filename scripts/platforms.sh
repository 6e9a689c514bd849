#!/usr/bin/env bash
# Builds and tests the core for other compilers and CPUs, on x86-64 Debian with the packages clang,
# libomp-dev, g++-aarch64-linux-gnu and qemu-user. PYTHON needs the extra `test`, and pybind11.
# Usage: scripts/platforms.sh PYTHON [clang] [serial] [no_avx] [neon] [wide]
python=$(realpath --no-symlinks "$1")
shift
source "$(dirname "$0")/common.sh"
export CSIM_WERROR=1

# test_in FOLDER TEXT ARGUMENT...: the text shows that the build is the one that was asked for.
test_in() (
  cd "$1"
  "$python" -c "import csim; csim.show_config()" | grep "$2"
  "$python" -m pytest -n auto "${@:3}"
)

check_clang() {
  CC=clang CXX=clang++ LDSHARED="clang++ -shared" build_in build/clang "$python"
  test_in build/clang "compiler: Clang" -m "native or threads"
}

check_serial() {
  CSIM_NO_OPENMP=1 build_in build/serial "$python"
  test_in build/serial "OpenMP: no" -m "native or threads"
}

# The usual build, on an emulated CPU from before AVX.
check_no_avx() {
  command -v qemu-x86_64
  test_in . SIMD -k test_a_cpu_without_avx tests/blocks/test_runtime.py
}

# AVX-512's lanes and tiles, on AVX2's instructions.
check_wide() {
  CPPFLAGS="-DCSIM_EMULATE_AVX512 -Wno-psabi" build_in build/wide "$python"
  CSIM_SIMD=avx512 test_in build/wide "SIMD: avx512" -m "native or threads" -k "not baseline and not avx2"
}

# Debian's Python for Arm, and the wheels that it needs, unpacked into a folder.
fetch_arm_python() {
  mkdir -p "$scratch"/apt/{lists,archives}/partial "$1"
  touch "$scratch/apt/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State=$scratch/apt" -o "Dir::State::status=$scratch/apt/status"
    -o "Dir::Cache=$scratch/apt" -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends \
    python3 libpython3-dev libstdc++6 libgomp1
  for package in "$scratch"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$1"; done
  local version=$(readlink "$1/usr/bin/python3")
  "$python" -m pip install --quiet --target "$1/usr/lib/python3/dist-packages" --only-binary :all: \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    --python-version "${version#python}" \
    attrs biopython dask narwhals numba pandas polars pyarrow pytest pytest-xdist rapidfuzz \
    scikit-learn tqdm
}

check_neon() {
  local arm=$root/build/arm64
  [ -d "$arm/usr/lib/python3/dist-packages/sklearn" ] || fetch_arm_python "$arm"
  local version=$(readlink "$arm/usr/bin/python3")
  CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ LDSHARED="aarch64-linux-gnu-g++ -shared" \
    CPPFLAGS="-I$arm/usr/include/$version -idirafter $arm/usr/include -Wno-psabi" \
    SETUPTOOLS_EXT_SUFFIX=.so \
    build_in build/neon "$python"
  # Every test that runs at each SIMD level, from the files that have any.
  (cd build/neon && grep --recursive --files-with-matches --include='test_*.py' '\blevel\b' tests |
    grep --invert-match test_runtime | PYTHONHOME=$arm/usr xargs -P 2 -n 8 \
    qemu-aarch64 -L "$arm" "$arm/usr/bin/python3" -m pytest -q -k baseline)
}

for check in ${@:-clang serial no_avx wide neon}; do
  "check_$check"
  echo "Passed: $check"
done
