#include "core/files.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "core/builtin_table.hpp"
#include "core/error.hpp"

namespace epsim {
namespace {

constexpr std::string_view builtin_root = "builtin:/";
constexpr unsigned zlib_buffer_bytes = 1 << 18;

const BuiltinFile* find_embedded(const Path& path) {
  for (const BuiltinFile& file : builtin_files()) {
    if (builtin_path(file.name).native() == path.native()) return &file;
  }
  return nullptr;
}

[[noreturn]] void fail_to_write(const Path& path) {
  throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
}

}  // namespace

Path builtin_path(std::string_view name) { return fmt::format("{}{}", builtin_root, name); }

bool is_builtin(const Path& path) { return path.native().starts_with(builtin_root); }

std::vector<std::string> builtin_names(std::string_view folder) {
  std::vector<std::string> names;
  for (const BuiltinFile& file : builtin_files()) {
    const Path path = file.name;
    if (path.parent_path() == folder && path.extension() == ".yaml") names.push_back(path.stem());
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
  return (std::filesystem::current_path() / joined).lexically_normal();
}

InputFile::InputFile(const Path& path) : path_(path) {
  if (const BuiltinFile* builtin = find_embedded(path)) {
    embedded_ = builtin->text;
    return;
  }
  file_ = gzopen(path.c_str(), "rbe");
  if (file_ == nullptr) {
    throw InputError({path}, fmt::format("cannot open the file ({})", std::strerror(errno)),
                     "check its path and permissions");
  }
  gzbuffer(file_, zlib_buffer_bytes);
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
  InputFile file(path);
  std::string text;
  std::vector<char> piece(1 << 16);
  while (const std::size_t size = file.read(piece)) {
    text.append(piece.data(), size);
    if (text.size() > max_bytes) {
      throw InputError({path}, fmt::format("the file is over the limit of {} MiB", max_bytes >> 20),
                       "check that it is the file you meant");
    }
  }
  return text;
}

OutputFile::OutputFile(const Path& path) : path_(path) {
  namespace fs = std::filesystem;
  std::error_code reported_by_gzopen;
  const fs::file_status status = fs::status(path, reported_by_gzopen);
  if (fs::is_regular_file(status)) path_ = fs::canonical(path);  // writes through a link
  if (!fs::exists(status) || fs::is_regular_file(status)) {
    fs::create_directories(path_.parent_path(), reported_by_gzopen);
    partial_ = fmt::format("{}.partial-{}", path_.native(), getpid());
  }
  file_ = gzopen((partial_.empty() ? path_ : partial_).c_str(),
                 path.extension() == ".gz" ? "wb1e" : "wbTe");
  if (file_ == nullptr) {
    throw InputError({path}, fmt::format("cannot create the file ({})", std::strerror(errno)),
                     "choose a path that you can write to");
  }
  gzbuffer(file_, zlib_buffer_bytes);
}

OutputFile::~OutputFile() {
  if (file_ != nullptr) gzclose(file_);
  if (!partial_.empty()) unlink(partial_.c_str());
}

void OutputFile::write(std::string_view text) {
  if (gzfwrite(text.data(), 1, text.size(), file_) != text.size()) fail_to_write(path_);
}

void OutputFile::close() {
  if (file_ != nullptr && gzclose(std::exchange(file_, nullptr)) != Z_OK) fail_to_write(path_);
}

void OutputFile::commit() {
  close();
  if (!partial_.empty()) std::filesystem::rename(partial_, path_);
  partial_.clear();
}

void write_file(const Path& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

}  // namespace epsim
