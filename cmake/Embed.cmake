# Script mode: writes OUTPUT, a C++ table of the files SOURCES under the names NAMES.
set(rows "")
foreach(name source IN ZIP_LISTS NAMES SOURCES)
  file(READ ${source} text)
  string(APPEND rows "      {\"${name}\", R\"embedded(${text})embedded\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"core/builtin_table.hpp\"

namespace epsim {
using namespace std::string_view_literals;

std::string_view program_version() { return \"${VERSION}\"; }

std::span<const BuiltinFile> builtin_files() {
  static constexpr BuiltinFile files[] = {
${rows}  };
  return files;
}
}  // namespace epsim
")
