#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct gzFile_s;

namespace epsim {

using Path = std::filesystem::path;

/// The path under which a file embedded in the program is read like any other.
Path builtin_path(std::string_view name);
bool is_builtin(const Path& path);
/// The names, without extension, of the embedded YAML files directly in `folder`.
std::vector<std::string> builtin_names(std::string_view folder);
/// `name` as one of `folder`'s built-ins, or else as a file relative to `base`.
Path find_builtin_or_file(std::string_view folder, const std::string& name, const Path& base = {});
/// `path` seen from the folder `base`, made absolute.
Path resolve_path(const Path& path, const Path& base);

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

/// A file that appears under its name only once `commit` has written all of it, so that no
/// interruption leaves half a result or harms an earlier one. A name ending in .gz is gzipped.
class OutputFile {
 public:
  explicit OutputFile(const Path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view text);
  /// Finishes writing, which is what can fail; `commit` does it if need be.
  void close();
  void commit();

 private:
  Path path_;
  Path partial_;  // empty for a device or pipe, which is written directly
  gzFile_s* file_ = nullptr;
};

void write_file(const Path& path, std::string_view text);

}  // namespace epsim
