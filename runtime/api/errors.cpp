#include <algorithm>
#include <array>
#include <new>
#include <string_view>

#include "runtime/api/boundary.hpp"

namespace tilery::core {
namespace {

// An array needs no memory when there is none left, and no destructor that a static one could outlive.
constinit thread_local std::array<char, 1024> last_error{};

tilery_status fail(tilery_status status, std::string_view message) {
  constexpr std::string_view kGap = " ... ";
  constexpr size_t kKeptAtEachEnd = (sizeof last_error - kGap.size() - 1) / 2;
  char* end = last_error.data();
  if (message.size() >= last_error.size()) {
    end = std::ranges::copy(kGap, std::copy_n(message.data(), kKeptAtEachEnd, end)).out;
    message.remove_prefix(message.size() - kKeptAtEachEnd);
  }
  *std::ranges::copy(message, end).out = '\0';
  return status;
}

}  // namespace

void refuse_null(const char* name) { refuse(name, " is null"); }

tilery_status status_of_exception() noexcept {
  static_assert(TILERY_ERROR_INVALID + static_cast<int>(Fault::internal) == TILERY_ERROR_INTERNAL);
  try {
    throw;
  } catch (const Error& error) {
    return fail(static_cast<tilery_status>(TILERY_ERROR_INVALID + static_cast<int>(error.fault())), error.what());
  } catch (const std::bad_alloc&) {
    return fail(TILERY_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(TILERY_ERROR_INTERNAL, error.what());
  } catch (...) {
    return fail(TILERY_ERROR_INTERNAL, "an exception of an unknown type");
  }
}

}  // namespace tilery::core

const char* tilery_last_error() { return tilery::core::last_error.data(); }
