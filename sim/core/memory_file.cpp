#include "core/memory_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/system_failure.hpp"

namespace epsim {

MemoryFile::MemoryFile() : descriptor_(memfd_create("epsim", MFD_CLOEXEC)) {
  if (descriptor_ < 0) fail_with_errno("make a file in memory");
  fcntl(descriptor_, F_SETFL, O_APPEND);
}

MemoryFile::~MemoryFile() { close(descriptor_); }

void MemoryFile::take_over(int stream) const { dup2(descriptor_, stream); }

void MemoryFile::append(std::string_view text) const {
  if (write(descriptor_, text.data(), text.size()) != std::ssize(text))
    fail_with_errno("write to a file in memory");
}

std::string MemoryFile::path() const {
  return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(descriptor_);
}

std::size_t MemoryFile::size() const { return lseek(descriptor_, 0, SEEK_END); }

std::string MemoryFile::part(std::size_t offset, std::size_t length) const {
  std::string text(length, '\0');
  if (pread(descriptor_, text.data(), length, static_cast<off_t>(offset)) < 0)
    fail_with_errno("read a file in memory");
  return text;
}

std::string MemoryFile::take(std::size_t offset, std::size_t length) const {
  std::string text = part(offset, length);
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(length));
  return text;
}

}  // namespace epsim
