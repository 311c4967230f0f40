# Compiles one folder. It sees that folder's headers through a directory of its own, so including a folder
# that it does not link fails to compile.
function(sandglass_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/entry/")
  add_library(sandglass_${name} OBJECT ${sources})
  set(include_dir ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_dir})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${name} ${include_dir}/${name} SYMBOLIC)
  target_include_directories(sandglass_${name} PUBLIC ${include_dir})
  target_link_libraries(sandglass_${name} PUBLIC ${ARGN})
  set_target_properties(sandglass_${name} PROPERTIES UNITY_BUILD ${SANDGLASS_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  if(NOT SANDGLASS_UNITY)
    target_precompile_headers(sandglass_${name} PRIVATE <algorithm> <chrono> <filesystem> <functional> <map>
                              <memory> <set> <variant> <fmt/core.h>)
  endif()
endfunction()

# For code that no search spends its time in: optimising it would take most of a first build.
function(sandglass_unoptimised)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
endfunction()

# Adds to `target` a function that lists the text files matching `pattern`, by name without extension.
function(sandglass_embed target function header pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(rows "")
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    file(READ ${file} text)
    string(APPEND rows "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded/${function}.cpp @ONLY CONTENT [[
#include "@header@"
std::span<const sandglass::EmbeddedFile> sandglass::@function@() {
  static constexpr EmbeddedFile files[] = {
@rows@  };
  return files;
}
]])
  target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded/${function}.cpp)
endfunction()

# Makes `directory` hold links to the Python modules and packages in ARGN, and nothing else.
function(sandglass_link_guest directory)
  file(REMOVE_RECURSE ${directory})
  file(MAKE_DIRECTORY ${directory})
  foreach(module IN LISTS ARGN)
    cmake_path(GET module FILENAME name)
    file(CREATE_LINK ${module} ${directory}/${name} SYMBOLIC)
  endforeach()
endfunction()

# Installs the guest's Python modules and packages. ARGN goes to `install`.
function(sandglass_install_guest destination)
  foreach(module IN LISTS guest_modules)
    if(IS_DIRECTORY ${module})
      install(DIRECTORY ${module} DESTINATION ${destination} ${ARGN} PATTERN __pycache__ EXCLUDE)
    else()
      install(FILES ${module} DESTINATION ${destination} ${ARGN})
    endif()
  endforeach()
endfunction()
