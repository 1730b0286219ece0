#include "core/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>

namespace cutejit::detail {
namespace {

constexpr std::size_t random_length = 12;

[[noreturn]] void fail_with(int code) { throw std::system_error(code, std::generic_category()); }

template <class Result>
Result checked(Result result) {
  if (result < 0) fail_with(errno);
  return result;
}

std::string random_letters() {
  std::random_device device;
  std::string letters(random_length, ' ');
  for (char& letter : letters) letter = static_cast<char>('a' + device() % 26);
  return letters;
}

}  // namespace

File::File(int descriptor) : descriptor_(checked(descriptor)) {}

File::File(const std::filesystem::path& path, int flags, mode_t mode)
    : File(open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, mode)) {}

File File::anonymous() { return File{memfd_create("cutejit", MFD_CLOEXEC)}; }

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

struct stat File::status() const {
  struct stat result{};
  checked(fstat(descriptor_, &result));
  return result;
}

std::string File::read() const {
  const struct stat file = status();
  if (!S_ISREG(file.st_mode)) fail_with(S_ISDIR(file.st_mode) ? EISDIR : EINVAL);
  if (file.st_size > off_t{1} << 30) fail_with(EFBIG);
  std::string bytes(file.st_size, '\0');
  for (off_t done = 0; done < std::ssize(bytes);) {
    const ssize_t count = checked(TEMP_FAILURE_RETRY(pread(descriptor_, &bytes[done], bytes.size() - done, done)));
    if (count == 0) bytes.resize(done);
    done += count;
  }
  return bytes;
}

void File::write(std::string_view bytes) const {
  for (off_t done = 0; done < std::ssize(bytes);)
    done += checked(TEMP_FAILURE_RETRY(pwrite(descriptor_, &bytes[done], bytes.size() - done, done)));
  checked(ftruncate(descriptor_, std::ssize(bytes)));
}

std::string read_file(const std::filesystem::path& path) { return File{path, O_RDONLY}.read(); }

void publish_file(const std::filesystem::path& path, std::string_view bytes, mode_t mode) {
  const std::string temporary = path.string() + '.' + random_letters();
  try {
    File{temporary, O_WRONLY | O_CREAT | O_EXCL, mode}.write(bytes);
    checked(rename(temporary.c_str(), path.c_str()));
  } catch (const std::system_error&) {
    unlink(temporary.c_str());
    throw;
  }
}

bool is_temporary_suffix(std::string_view suffix) {
  return suffix.size() == 1 + random_length && suffix.starts_with('.') &&
         suffix.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 1) == std::string_view::npos;
}

}  // namespace cutejit::detail
