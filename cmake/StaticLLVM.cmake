# Defines ricci_llvm: the static libraries of the JIT, for this machine's architecture alone.
# A shared libLLVM would clash with the one that an OpenCL driver or another JIT loads.
#
# llvm-config is asked rather than LLVM's CMake package, which ties LLVMSupport to shared Z3, zlib
# and zstd. Set RICCI_LLVM_CONFIG to choose an installation.

set(llvm_oldest 19)

function(ricci_validate_llvm result candidate)
  execute_process(COMMAND ${candidate} --version OUTPUT_VARIABLE version ERROR_QUIET)
  if(NOT version VERSION_GREATER_EQUAL llvm_oldest)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

set(llvm_names llvm-config-${llvm_oldest} llvm-config)
foreach(major RANGE 20 30)
  list(APPEND llvm_names llvm-config-${major})
endforeach()
find_program(
  RICCI_LLVM_CONFIG
  NAMES ${llvm_names}
  PATHS /opt/homebrew/opt/llvm/bin /usr/local/opt/llvm/bin
  VALIDATOR ricci_validate_llvm)
if(NOT RICCI_LLVM_CONFIG)
  message(FATAL_ERROR "Ricci needs LLVM ${llvm_oldest} or later. Install it (on Debian, "
                      "llvm-${llvm_oldest}-dev), or set RICCI_LLVM_CONFIG to its llvm-config.")
endif()

function(ricci_ask_llvm result)
  execute_process(
    COMMAND ${RICCI_LLVM_CONFIG} --link-static ${ARGN}
    OUTPUT_VARIABLE answer
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${result} ${answer} PARENT_SCOPE)
endfunction()

set(llvm_components orcjit passes irreader native)
ricci_ask_llvm(llvm_include --includedir)
ricci_ask_llvm(llvm_archives --libfiles ${llvm_components})
ricci_ask_llvm(llvm_system --system-libs ${llvm_components})
# The JIT never reaches the code that uses Z3 or libxml2.
list(FILTER llvm_system EXCLUDE REGEX "z3|xml2|zstd|^-lz$")

add_library(ricci_llvm INTERFACE)
target_include_directories(ricci_llvm SYSTEM INTERFACE ${llvm_include})
target_link_libraries(ricci_llvm INTERFACE ${llvm_archives} ricci_static::zstd ricci_static::z
                                           ${llvm_system})
