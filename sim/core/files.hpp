#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct gzFile_s;

namespace epsim {

using Path = std::filesystem::path;

inline constexpr unsigned zlib_buffer_bytes = 1 << 18;

/// The path under which a file embedded in the program is read like any other.
Path builtin_path(std::string_view name);
bool is_builtin(const Path& path);
/// As a setting names it: a built-in by its name, and any other file by its path.
std::string name_or_path(const Path& path);
/// The names, without extension, of the embedded YAML files directly in `folder`.
std::vector<std::string> builtin_names(std::string_view folder);
/// `name` as one of `folder`'s built-ins, or else as a file relative to `base`.
Path find_builtin_or_file(std::string_view folder, const std::string& name, const Path& base = {});
/// `path` seen from the folder `base`, made absolute.
Path resolve_path(const Path& path, const Path& base);
/// The extension in lower case, such as ".csv", looking past a ".gz".
std::string file_type(const Path& path);
bool has_gzip_name(const Path& path);

/// A plain, gzipped or built-in file, read in pieces. Failures are InputErrors.
class InputFile {
 public:
  explicit InputFile(const Path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// Fills `buffer` unless the file ends first; returns the bytes read.
  std::size_t read(std::span<char> buffer);

 private:
  Path path_;
  gzFile_s* file_ = nullptr;
  std::string_view embedded_;
};

/// The whole file; one larger than `max_bytes` is refused.
std::string read_file(const Path& path, std::size_t max_bytes = 64 << 20);

}  // namespace epsim
