#pragma once

#include <string>
#include <string_view>

namespace epsim {

/// A file in memory to which forked children can add. Unlike a pipe, it never makes them wait.
class MemoryFile {
 public:
  MemoryFile();
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  /// Makes the descriptor `stream` write here.
  void take_over(int stream) const;
  void append(std::string_view text) const;
  std::string text() const { return part(0, size()); }
  std::size_t size() const;
  /// A part of the text, whose memory is then freed.
  std::string take(std::size_t offset, std::size_t length) const;
  /// The name by which a child that runs another program can open it.
  std::string path() const;

 private:
  std::string part(std::size_t offset, std::size_t length) const;

  int descriptor_;
};

}  // namespace epsim
