// Text kept in state: 16 bytes, with up to 15 held in place. It is plain data, so its owner calls release().
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace catena::engine {

class StoredText {
 public:
  StoredText() = default;
  explicit StoredText(std::string_view text) {
    if (text.size() <= in_place) {
      copy_short(text);
      return;
    }
    char* const data = new char[text.size()];
    const auto size = static_cast<uint32_t>(text.size());
    std::memcpy(data, text.data(), size);
    std::memcpy(bytes_, &data, sizeof data);
    std::memcpy(bytes_ + sizeof data, &size, sizeof size);
    bytes_[in_place] = on_heap;
  }

  bool is_in_place() const { return bytes_[in_place] != on_heap; }

  std::string_view view() const {
    if (is_in_place()) return {bytes_, static_cast<size_t>(bytes_[in_place])};
    const char* data = nullptr;
    uint32_t size = 0;
    std::memcpy(&data, bytes_, sizeof data);
    std::memcpy(&size, bytes_ + sizeof data, sizeof size);
    return {data, size};
  }

  void release() {
    if (!is_in_place()) delete[] view().data();
    *this = {};
  }

  bool holds(std::string_view text) const {
    if (text.size() > in_place) return view() == text;
    const StoredText other(text);
    return std::memcmp(bytes_, other.bytes_, sizeof bytes_) == 0;
  }

 private:
  static constexpr size_t in_place = 15;
  static constexpr char on_heap = 16;

  // Builds the bytes in registers from overlapping reads: a call to memcpy would cost more than the rest of a look-up.
  void copy_short(std::string_view text) {
    const auto read = [&]<class Word>(Word word, size_t offset) -> uint64_t {
      std::memcpy(&word, text.data() + offset, sizeof word);
      return word;
    };
    const size_t size = text.size();
    uint64_t words[2] = {0, 0};
    if (size >= 8) {
      words[0] = read(uint64_t{}, 0);
      words[1] = read(uint64_t{}, size - 8) >> (8 * (15 - size)) >> 8;
    } else if (size >= 4) {
      words[0] = read(uint32_t{}, 0) | read(uint32_t{}, size - 4) << (8 * (size - 4));
    } else if (size > 0) {
      for (const size_t offset : {size_t{0}, size / 2, size - 1}) words[0] |= read(uint8_t{}, offset) << (8 * offset);
    }
    words[1] |= uint64_t{size} << 56;
    std::memcpy(bytes_, words, sizeof words);
  }

  alignas(8) char bytes_[in_place + 1] = {};
};

}  // namespace catena::engine
