cmake_minimum_required(VERSION 3.25)
file(STRINGS pyproject.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(sandglass VERSION ${version} LANGUAGES CXX)

option(SANDGLASS_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SANDGLASS_UNITY "Compile each folder as one file: quick from scratch, slower after an edit" ON)
option(SANDGLASS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SANDGLASS_FUZZ "Instrument for libFuzzer, and build its target; needs clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off)
if(SANDGLASS_SANITIZE)
  add_compile_definitions(SANDGLASS_SANITIZE _GLIBCXX_ASSERTIONS)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(SANDGLASS_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Boost 1.74 REQUIRED COMPONENTS context)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(CLI11 REQUIRED)
find_path(TOML_HEADERS toml++/toml.h REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc i18n)
find_package(PkgConfig REQUIRED)
# The C++ build of Lua raises errors as exceptions, so they run our destructors.
pkg_check_modules(Lua REQUIRED IMPORTED_TARGET lua5.1-c++)
pkg_check_modules(Seccomp REQUIRED IMPORTED_TARGET libseccomp)
find_library(LUA_CJSON lua5.1-cjson REQUIRED)

set(dependencies fmt::fmt Boost::headers Boost::context OpenSSL::Crypto nlohmann_json::nlohmann_json PkgConfig::Lua
                 lua5.1-cjson yaml-cpp ZLIB::ZLIB ICU::uc ICU::i18n)

include(cmake/functions.cmake)

sandglass_folder(model ${dependencies})
sandglass_folder(sim sandglass_model)
sandglass_folder(scenarios sandglass_sim)
sandglass_embed(sandglass_scenarios library_files scenarios/format/library.hpp scenarios/library/*.json)
sandglass_folder(logs sandglass_scenarios)
sandglass_embed(sandglass_logs word_files logs/vocabulary.hpp logs/words/*.txt)
sandglass_folder(providers sandglass_logs)
sandglass_folder(bridge sandglass_sim)
sandglass_folder(reports sandglass_model)
sandglass_embed(sandglass_reports html_files reports/html.hpp reports/html/*)
sandglass_folder(campaign sandglass_providers sandglass_bridge sandglass_reports)
sandglass_folder(cli sandglass_campaign)
target_include_directories(sandglass_cli SYSTEM PRIVATE ${TOML_HEADERS})
sandglass_embed(sandglass_cli template_files cli/templates.hpp cli/templates/*.*)
sandglass_folder(api sandglass_scenarios sandglass_reports)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/api ${PROJECT_BINARY_DIR}/include/api/sandglass SYMBOLIC)
# The two tables are objects of their own, so that the tests can link others in their place.
set_source_files_properties(sim/services/services.cpp providers/applications.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# One archive, since model/ declares the tables that the services and applications fill. For C++ providers
# its headers are <sandglass/...>, built or installed.
foreach(folder IN ITEMS model sim scenarios logs providers bridge reports campaign api)
  list(APPEND library_objects $<TARGET_OBJECTS:sandglass_${folder}>)
endforeach()
add_library(sandglass_library STATIC ${library_objects})
target_link_libraries(sandglass_library PUBLIC ${dependencies})
target_compile_features(sandglass_library PUBLIC cxx_std_20)
target_include_directories(sandglass_library INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/api;${PROJECT_BINARY_DIR}/include/model>")
set_target_properties(sandglass_library PROPERTIES OUTPUT_NAME sandglass EXPORT_NAME sandglass)
add_library(sandglass::sandglass ALIAS sandglass_library)

# The same, with every folder's headers.
add_library(sandglass_internal INTERFACE)
target_link_libraries(sandglass_internal INTERFACE sandglass_library)
target_include_directories(sandglass_internal INTERFACE $<TARGET_PROPERTY:sandglass_cli,INTERFACE_INCLUDE_DIRECTORIES>)

add_library(sandglass_main OBJECT cli/entry/main.cpp)
target_compile_definitions(sandglass_main PRIVATE SANDGLASS_VERSION="${PROJECT_VERSION}")
target_link_libraries(sandglass_main PRIVATE sandglass_cli CLI11::CLI11)
# Of each inline function the linker keeps the first copy, so the unoptimised objects come last.
add_executable(sandglass ${library_objects} $<TARGET_OBJECTS:sandglass_cli> $<TARGET_OBJECTS:sandglass_main>)
target_link_libraries(sandglass PRIVATE ${dependencies})
sandglass_unoptimised(sandglass_main sandglass_cli)

# The executable finds the worker library and the guest's Python beside itself.
add_library(sandglass_worker_entry OBJECT campaign/workers/entry/worker_library.cpp campaign/workers/entry/containment.cpp)
target_link_libraries(sandglass_worker_entry PRIVATE sandglass_campaign)
add_library(sandglass_worker MODULE $<TARGET_OBJECTS:sandglass_worker_entry>)
target_link_libraries(sandglass_worker PRIVATE sandglass_library PkgConfig::Seccomp)
add_dependencies(sandglass sandglass_worker)
file(GLOB guest_modules CONFIGURE_DEPENDS python/sandglass* providers/*/python/sandglass_*)
sandglass_link_guest(${PROJECT_BINARY_DIR}/guest ${guest_modules})

include(packaging/install.cmake)
if(SKBUILD)
  include(packaging/wheel.cmake)
endif()
if(SANDGLASS_TESTS)
  include(cmake/tests.cmake)
endif()
