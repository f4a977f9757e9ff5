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

std::string MemoryFile::text() const {
  std::string text(lseek(descriptor_, 0, SEEK_END), '\0');
  if (pread(descriptor_, text.data(), text.size(), 0) < 0) fail_with_errno("read a file in memory");
  return text;
}

}  // namespace epsim
