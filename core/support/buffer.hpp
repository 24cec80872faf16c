// A growing run of bytes. Unlike std::string it can be written in place, and its appends inline.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>
#include <utility>

namespace catena {

class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() { std::free(data_); }

  char* data() { return data_; }
  const char* data() const { return data_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  size_t capacity() const { return capacity_; }
  std::string_view view() const { return {data_, size_}; }

  /// Where up to `size` more bytes may be written; commit() says how many were.
  char* room(size_t size) {
    if (capacity_ - size_ <= size) enlarge(size);
    return data_ + size_;
  }
  void commit(size_t size) { size_ += size; }
  void commit_to(const char* end) { size_ = end - data_; }

  void append(std::string_view bytes) {
    std::copy(bytes.begin(), bytes.end(), room(bytes.size()));
    commit(bytes.size());
  }
  void append(char byte) {
    *room(1) = byte;
    commit(1);
  }

  void truncate(size_t size) { size_ = size; }
  void clear() { size_ = 0; }
  void drop_front(size_t size) {
    if (size > 0) std::memmove(data_, data_ + size, size_ - size);
    size_ -= size;
  }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  // realloc moves a large buffer by remapping its pages.
  [[gnu::noinline]] void enlarge(size_t extra) {
    const size_t capacity = std::max(2 * capacity_, size_ + extra + 64);
    void* larger = std::realloc(data_, capacity);
    if (!larger) throw std::bad_alloc();
    data_ = static_cast<char*>(larger);
    capacity_ = capacity;
  }

  char* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace catena
