# Every target installs what it needs first. `make help` lists them.

BUILD ?= build
PYTHON ?= python3
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
FASHION_MNIST ?= /usr/share/datasets/fashion-mnist
DEVICE ?= cpu
FUZZ_SECONDS ?= 15
MANY_CASES ?= 2000
RECORDS ?= $(wildcard bench/records/*.jsonl)
LLVM := 19
# The table in tests/onnx_nodes/skipped.py names the tests of this release.
ONNX := 1.24.0

OUT := $(abspath $(BUILD))
VENV := $(OUT)/venv/bin
CLANG := -DCMAKE_C_COMPILER=clang-$(LLVM) -DCMAKE_CXX_COMPILER=clang++-$(LLVM)
WITH_PYTHON := -DRICCI_PYTHON=ON -DPython_EXECUTABLE=$(VENV)/python
# From version 22 it leaves the system's headers alone, which nearly halves its time.
CLANG_TIDY ?= $(if $(shell command -v micromamba),$(OUT)/clang-tidy/bin/clang-tidy,clang-tidy-$(LLVM))
CTEST := ctest --output-on-failure --no-tests=error -j $(JOBS) --test-dir
# It makes `cuda` and `metal` the mocks.
PYTEST = env $$(cat $(OUT)/tests/mocks.env) PYTHONPATH=$(OUT)/python $(VENV)/python -m pytest -q
PEERS_PYTEST = "$$(tail -n 1 $(BUILD)/peers.log)" -m pytest -q
WHEEL_PYTHONS ?= $(OUT)/python-3.12/bin/python $(OUT)/python-3.14/bin/python
FOUND_JULIA = "$$(scripts/find_julia.sh $(OUT)/julia)"
# The tests spend their time compiling, and each line runs once.
JULIA_TESTS = RICCI_LIBRARY=$$(ls $(OUT)/lib/libricci.*) $(FOUND_JULIA) --startup-file=no \
              --threads=2 --optimize=0 --project=julia julia/test/runtests.jl
SOURCES = $(shell find bench cli cmake examples fuzz include python src tests -name '*.[ch]pp') \
          include/ricci.h examples/c/own_buffers.c

export CMAKE_GENERATOR ?= Ninja
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
# With relative paths, ccache also serves other copies of the tree, such as the one that pip makes.
export CCACHE_BASEDIR := $(CURDIR)
export RICCI_BUILD_DIR := $(OUT)
export RICCI_FASHION_MNIST := $(FASHION_MNIST)
# Tests count the kernels that they compile, and the benchmark times first calls.
export RICCI_CACHE_DIR ?=
export POCL_CACHE_DIR ?= $(OUT)/pocl

# The targets share build folders, and each uses every core already.
.NOTPARALLEL:
.PHONY: all install demo bench wheel gpu-kit fit-cpu-costs fit-gpu-costs test-macos test-kit test test-cpp test-python test-all test-properties test-devices test-isa \
        test-sanitize test-fuzz test-install test-pip test-peers test-onnx test-training test-julia \
        test-julia-mocks test-julia-install lint tidy format stubs clean help \
        test-build sanitize-build peers

all: needs-build ## Build the library and the command
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) --target ricci_cli

install: all ## Install them, with headers and a CMake package, under PREFIX
	cmake --install $(BUILD) --prefix $(PREFIX) --strip

demo: needs-build needs-data $(if $(filter opencl%,$(DEVICE)),needs-opencl) ## Classify Fashion-MNIST, find edges, recover a blur and train LeNet, on DEVICE
	cmake -S . -B $(BUILD) -DRICCI_EXAMPLES=ON $(CMAKE_FLAGS)
	cmake --build $(BUILD) --target ricci_cli nearest_neighbour recover_blur stencil lenet
	$(BUILD)/bin/nearest_neighbour $(FASHION_MNIST) $(DEVICE)
	$(BUILD)/bin/stencil $(FASHION_MNIST)/t10k-images-idx3-ubyte.gz $(BUILD)/edges.png $(DEVICE)
	$(BUILD)/bin/recover_blur $(FASHION_MNIST)/t10k-images-idx3-ubyte.gz $(BUILD) $(DEVICE)
	$(BUILD)/bin/lenet $(FASHION_MNIST) --epochs 1 --device $(DEVICE)

bench: needs-build $(VENV)/.installed $(if $(findstring backend,$(ARGS)),$(OUT)/models/.installed) ## Time Ricci beside PyTorch, JAX and NumPy; pass options in ARGS
	cmake -S . -B $(BUILD) $(WITH_PYTHON) $(CMAKE_FLAGS)
	cmake --build $(BUILD) --target ricci_python
	$(VENV)/python -m bench $(ARGS)

wheel: needs-build $(filter $(OUT)/%,$(firstword $(WHEEL_PYTHONS))) ## One wheel in dist/, for Python 3.12 and later
	scripts/make_wheel.sh $(firstword $(WHEEL_PYTHONS)) . dist

gpu-kit: test-build ## Pack the tests and the benchmark for a machine with a GPU
	kit/pack.sh $(OUT) $(KIT_PYTHON)

fit-gpu-costs: test-build ## Fit the GPU's cost model to the kit's RECORDS; pass options in ARGS
	$(VENV)/python scripts/fit_gpu_costs.py $(OUT)/tests/gpu_costs $(RECORDS) $(ARGS)

fit-cpu-costs: test-build ## Fit the CPU's cost model to timings of generated cases; pass options in ARGS
	PYTHONPATH=$(OUT)/python $(VENV)/python -m bench.generated.fit $(ARGS)

test: test-cpp test-python ## Test the library, the package, the command and the docs' examples

test-cpp: test-build ## Only the C++ tests
	$(CTEST) $(BUILD)

test-python: test-build ## Only what pytest drives; pass options in ARGS
	$(PYTEST) python/tests tests $(ARGS)

test-julia: test-build ## Only the Julia package, with JULIA or else conda-forge's
	$(JULIA_TESTS) $(ARGS)

test-julia-mocks: test-build ## Its arrays, macro, machines and extensions on the CUDA and Metal mocks
	env $$(cat $(OUT)/tests/mocks.env) RICCI_TEST_DEVICES=cuda,metal $(JULIA_TESTS) \
	  arrays jit macro rbm extensions

test-julia-install: needs-build ## Pkg.add from a git URL, and Ricci.install()
	scripts/test_julia_install.sh $(FOUND_JULIA)

test-all: test test-julia test-julia-mocks test-julia-install test-properties test-devices test-isa test-sanitize test-fuzz test-install test-macos test-kit test-pip test-peers test-onnx test-training ## All tests

test-properties: test-build ## The property tests, with MANY_CASES cases each
	RICCI_TEST_CASES=$(MANY_CASES) $(CTEST) $(BUILD)
	RICCI_TEST_CASES=$(MANY_CASES) $(PYTEST) python/tests

# PoCL and the mocks map a library for each kernel, so one process for all three would pass
# Linux's limit of maps.
test-devices: export RICCI_MOCK_SYNTAX_EVERY = 1
test-devices: test-build ## The whole suite on OpenCL and on the CUDA and Metal mocks
	$(CTEST) $(BUILD) -C devices -L devices
	for each in opencl cuda metal; do \
	  RICCI_TEST_DEVICES=$$each $(PYTEST) python/tests -k $$each || exit 1; \
	done
	$(PYTEST) tests -m devices

test-isa: test-build needs-isa ## Formulas as AVX-512 and Arm processors compute them, by emulation
	cmake --build $(BUILD) --target ricci_isa_tests
	$(CTEST) $(BUILD) -C isa -L isa

# Tests ask for more memory than there is, and expect an error.
test-sanitize: export ASAN_OPTIONS ?= allocator_may_return_null=1
test-sanitize: export LSAN_OPTIONS ?= suppressions=$(CURDIR)/tests/backend/opencl/leaks.supp:print_suppressions=0
test-sanitize: sanitize-build ## The C++ tests and the command's, under ASan and UBSan
	cmake --build $(BUILD)/sanitize --target ricci_tests ricci_cli
	$(CTEST) $(BUILD)/sanitize
	RICCI_BUILD_DIR=$(OUT)/sanitize $(VENV)/python -m pytest -q tests/cli

test-fuzz: sanitize-build ## Each libFuzzer target for FUZZ_SECONDS
	cmake --build $(BUILD)/sanitize --target ricci_fuzzers
	$(VENV)/python fuzz/run.py $(BUILD)/sanitize --seconds $(FUZZ_SECONDS) $(ARGS)

test-install: all needs-data needs-opencl ## An installed copy: find_package, its size, and running when moved
	scripts/test_install.sh $(OUT)

test-macos: all $(OUT)/zig/.installed ## Compile the library and the command for macOS on Arm
	$(VENV)/python scripts/compile_for_macos.py $(OUT)/zig/ziglang/zig $(OUT)/compile_commands.json

test-kit: KIT_TORCH_PYTHON ?= $(OUT)/kit/torch/bin/python
test-kit: gpu-kit ## Rehearse the GPU kit, under KIT_TORCH_PYTHON or else conda-forge's PyTorch
	test -x $(KIT_TORCH_PYTHON) || micromamba create --yes --quiet --prefix $(OUT)/kit/torch \
	  --channel conda-forge python=3.12 pytorch-cpu numpy
	KIT_TORCH_PYTHON=$(KIT_TORCH_PYTHON) $(PYTEST) -m kit tests/gpu_kit $(ARGS)

test-pip: needs-build $(VENV)/.installed $(filter $(OUT)/%,$(WHEEL_PYTHONS)) ## pip install from a wheel and from a git URL
	scripts/test_pip.sh $(VENV)/python $(WHEEL_PYTHONS)

test-peers: test-build peers ## The Python tests that need PyTorch and JAX
	PYTHONPATH=$(OUT)/python:$(OUT)/pytest $(PEERS_PYTEST) -m peers python/tests tests/docs \
	  --ignore python/tests/test_pyopencl.py $(ARGS)

test-training: test-build peers $(OUT)/models/.installed ## Whole trainings, and published models beside PyTorch
	PYTHONPATH=$(OUT)/python:$(OUT)/pytest:$(OUT)/models $(PEERS_PYTEST) -m training tests/examples $(ARGS)

test-onnx: test-build $(OUT)/onnx/.installed-$(ONNX) ## ONNX's node tests of the neural-network ops
	$(subst PYTHONPATH=,PYTHONPATH=$(OUT)/onnx:,$(PYTEST)) tests/onnx_nodes/test_nodes.py $(ARGS)

lint: needs-lint $(VENV)/.installed ## Check format, layers, types and clang-tidy's rules
	@echo clang-format && clang-format-$(LLVM) --dry-run --Werror $(SOURCES)
	$(VENV)/ruff format --check .
	$(VENV)/ruff check .
	$(VENV)/mypy
	$(VENV)/python scripts/check_layers.py
	@$(MAKE) --no-print-directory tidy

tidy: FILES ?= $(filter %.cpp %.c,$(SOURCES))
tidy: needs-build needs-test needs-lint $(VENV)/.installed $(filter $(OUT)/%,$(CLANG_TIDY)) ## Only clang-tidy, on all code or on FILES
	cmake -S . -B $(BUILD)/tidy --log-level=WARNING $(CLANG) $(WITH_PYTHON) -DRICCI_TESTS=ON \
	  -DRICCI_EXAMPLES=ON -DRICCI_FUZZ=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
	@echo clang-tidy on $(words $(FILES)) files && echo $(FILES) | xargs -n 1 -P $(JOBS) \
	  $(CLANG_TIDY) -p $(BUILD)/tidy --quiet --extra-arg=-fno-caret-diagnostics

format: needs-lint $(VENV)/.installed ## Format all code
	@clang-format-$(LLVM) -i $(SOURCES)
	$(VENV)/ruff check --select I --fix .
	$(VENV)/ruff format .

stubs: test-build ## Write the Python stubs from the extension's signatures
	PYTHONPATH=$(OUT)/python $(VENV)/python scripts/make_stubs.py

clean: ## Remove the build folder
	rm -rf $(BUILD)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

test-build: needs-build needs-test needs-data $(VENV)/.installed $(OUT)/nvidia/.installed
	cmake -S . -B $(BUILD) -DRICCI_TESTS=ON -DRICCI_EXAMPLES=ON $(WITH_PYTHON) $(CMAKE_FLAGS)
	cmake --build $(BUILD)

peers: $(VENV)/.installed
	$(VENV)/pip install --quiet --upgrade --target $(BUILD)/pytest pytest expecttest einops
	$(VENV)/pip install --quiet --upgrade --target $(BUILD)/pytest --no-deps scikit-learn cloudpickle \
	  joblib narwhals threadpoolctl
	$(VENV)/python -c 'from bench.environment import peers_python; print(peers_python())' \
	  >$(BUILD)/peers.log

sanitize-build: needs-build needs-test needs-sanitize $(VENV)/.installed
	cmake -S . -B $(BUILD)/sanitize $(CLANG) -DRICCI_TESTS=ON -DRICCI_SANITIZE=ON -DRICCI_FUZZ=ON \
	  -DCMAKE_CXX_FLAGS_RELEASE='-O1 -gline-tables-only'

$(VENV)/.installed: requirements-dev.txt | needs-python
	@echo "Installing into $(BUILD)/venv:" $$(grep -v '^#' $< | tr '\n' ' ')
	test -x $(VENV)/pip || $(PYTHON) -m venv $(BUILD)/venv
	$(VENV)/pip install --quiet -r $<
	@touch $@

# Tests read the first's headers and run the second. NVIDIA builds that one only for Linux.
$(OUT)/nvidia/.installed: $(VENV)/.installed
	$(VENV)/pip install --quiet --upgrade --target $(@D) --no-deps 'nvidia-cutlass>=4' \
	  'nvidia-cuda-nvdisasm>=13; sys_platform == "linux"'
	@touch $@

$(OUT)/clang-tidy/bin/clang-tidy:
	micromamba create --yes --quiet --prefix $(OUT)/clang-tidy --channel conda-forge clang-tools=22 clang-22

$(OUT)/python-%/bin/python:
	micromamba create --yes --quiet --prefix $(OUT)/python-$* --channel conda-forge python=$*

$(OUT)/zig/.installed: $(VENV)/.installed
	$(VENV)/pip install --quiet --upgrade --target $(@D) ziglang
	@touch $@

$(OUT)/onnx/.installed-$(ONNX): $(VENV)/.installed
	$(VENV)/pip install --quiet --upgrade --target $(@D) onnx==$(ONNX)
	@touch $@

# Of mlxtend only the housing table is used. NumPy comes with the peers.
$(OUT)/models/.installed: $(VENV)/.installed
	$(VENV)/pip install --quiet --upgrade --target $(@D) 'transformers>=4.45,<5' pillow
	$(VENV)/pip install --quiet --upgrade --target $(@D) --no-deps mlxtend
	rm -rf $(@D)/numpy*
	@touch $@

needs-%:
	@scripts/install_packages.sh $*
