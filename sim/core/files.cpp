#include "core/files.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "core/builtin_table.hpp"
#include "core/error.hpp"
#include "core/inputs.hpp"
#include "core/pipes.hpp"
#include "core/text.hpp"

namespace epsim {
namespace {

constexpr std::string_view builtin_root = "builtin:/";

const BuiltinFile* find_embedded(const Path& path) {
  if (!is_builtin(path)) return nullptr;
  const std::string_view name = std::string_view(path.native()).substr(builtin_root.size());
  for (const BuiltinFile& file : builtin_files()) {
    if (file.name == name) return &file;
  }
  return nullptr;
}

/// Most files are small, and large buffers would cost more than reading them.
unsigned buffer_bytes_for(const Path& path) {
  std::error_code counts_as_large;
  const std::uintmax_t size = std::filesystem::file_size(path, counts_as_large);
  return static_cast<unsigned>(std::clamp<std::uintmax_t>(size, 4096, zlib_buffer_bytes));
}

}  // namespace

Path builtin_path(std::string_view name) { return fmt::format("{}{}", builtin_root, name); }

bool is_builtin(const Path& path) { return path.native().starts_with(builtin_root); }

std::string name_or_path(const Path& path) { return is_builtin(path) ? path.stem() : path; }

std::vector<std::string> builtin_names(std::string_view folder) {
  std::vector<std::string> names;
  constexpr std::string_view extension = ".yaml";
  for (const BuiltinFile& file : builtin_files()) {
    if (!file.name.starts_with(folder) || file.name.rfind('/') != folder.size()) continue;
    const std::string_view name = file.name.substr(folder.size() + 1);
    if (name.ends_with(extension))
      names.emplace_back(name.substr(0, name.size() - extension.size()));
  }
  return names;
}

Path find_builtin_or_file(std::string_view folder, const std::string& name, const Path& base) {
  const Path builtin = builtin_path(fmt::format("{}/{}.yaml", folder, name));
  return find_embedded(builtin) != nullptr ? builtin : resolve_path(name, base);
}

Path resolve_path(const Path& path, const Path& base) {
  const Path joined = is_builtin(path) ? path : base / path;
  if (is_builtin(joined)) return joined.lexically_normal();
  const Path whole = std::filesystem::current_path() / joined;
  if (std::find(whole.begin(), whole.end(), "..") == whole.end()) return whole.lexically_normal();
  // After a link to a folder, ".." leads somewhere else than its spelling says.
  std::error_code unreadable;
  const Path folder = std::filesystem::weakly_canonical(whole.parent_path(), unreadable);
  return (unreadable ? whole : folder / whole.filename()).lexically_normal();
}

std::string file_type(const Path& path) {
  return lower_case((has_gzip_name(path) ? path.stem() : path).extension().string());
}

bool has_gzip_name(const Path& path) { return lower_case(path.extension().string()) == ".gz"; }

InputFile::InputFile(const Path& path) : path_(path) {
  if (const BuiltinFile* builtin = find_embedded(path)) {
    embedded_ = builtin->text;
    return;
  }
  record_input(path);
  file_ = gzopen(rereadable(path).c_str(), "rbe");
  if (file_ == nullptr) {
    throw InputError({path}, fmt::format("cannot open the file ({})", std::strerror(errno)),
                     "check its path and permissions");
  }
  gzbuffer(file_, buffer_bytes_for(path));
}

InputFile::~InputFile() {
  if (file_ != nullptr) gzclose(file_);
}

std::size_t InputFile::read(std::span<char> buffer) {
  if (file_ == nullptr) {
    const std::size_t size = embedded_.copy(buffer.data(), buffer.size());
    embedded_.remove_prefix(size);
    return size;
  }
  const std::size_t size = gzfread(buffer.data(), 1, buffer.size(), file_);
  int status = Z_OK;
  gzerror(file_, &status);
  if (status == Z_ERRNO) {
    throw InputError({path_}, fmt::format("cannot read the file ({})", std::strerror(errno)),
                     "give the path of a readable file");
  }
  if (status != Z_OK) {
    throw InputError({path_}, "the gzip data is truncated or damaged", "copy the file again");
  }
  return size;
}

std::string read_file(const Path& path, std::size_t max_bytes) {
  rereadable(path, max_bytes);  // stops an endless pipe at this limit
  InputFile file(path);
  std::string text;
  std::vector<char> piece(1 << 13);
  while (const std::size_t size = file.read(piece)) {
    text.append(piece.data(), size);
    if (text.size() > max_bytes) {
      throw InputError({path}, fmt::format("the file is over the limit of {} MiB", max_bytes >> 20),
                       "check that it is the file you meant");
    }
  }
  return text;
}

}  // namespace epsim
