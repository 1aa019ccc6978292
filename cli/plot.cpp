#include "cli/plot.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <set>

#include "cli/console.hpp"
#include "cli/text.hpp"
#include "runtime/tools.hpp"

namespace tilery::cli {
namespace {

// The frame, in pixels.
constexpr double kLeft = 64, kRight = 836, kTop = 40, kBottom = 400;
constexpr double kLegendRow = 18;
// Okabe and Ito's, which colour-blind readers can tell apart.
constexpr std::array kColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"};

std::optional<double> number_in(const std::string& word) {
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc() && end == word.data() + word.size() && std::isfinite(value) ? std::optional(value)
                                                                                          : std::nullopt;
}

std::string escaped(std::string_view words) {
  std::string result;
  for (const char letter : words) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ';
    result += letter == '&'   ? "&amp;"
              : letter == '<' ? "&lt;"
              : letter == '>' ? "&gt;"
                              : std::string(1, is_control ? ' ' : letter);
  }
  return result;
}

// The least of 1, 2, 5, 10, 20 and so on that cuts the range into at most `steps`.
double round_step(double range, double steps) {
  const double unit = std::pow(10, std::floor(std::log10(range / steps)));
  for (const double factor : {1, 2, 5})
    if (factor * unit * steps >= range) return factor * unit;
  return 10 * unit;
}

class Drawing {
 public:
  explicit Drawing(std::span<const Plot::Curve> curves) : curves_(curves) {
    for (const Plot::Curve& curve : curves)
      for (const Plot::Point& point : curve.points) {
        xs_.insert(point.x);
        in_flops_ |= point.speed.flops > 0;
      }
    // Values such as 16, 32, 64 and 128 would crowd at the left.
    const double middle = *std::next(xs_.begin(), std::ssize(xs_) / 2);
    is_logarithmic_ = first() > 0 && middle - first() < (last() - first()) / 5;
    for (const Plot::Curve& curve : curves)
      for (const Plot::Point& point : curve.points)
        in_flops_ &= point.speed.flops > 0 || point.speed.bytes == 0 || point.x == 0;
    for (const Plot::Curve& curve : curves)
      for (const Plot::Point& point : curve.points) highest_ = std::max({highest_, rate(point), peak(point)});
  }

  std::string svg(const std::string& title, const std::string& x_name) {
    const double height = kBottom + 56 + kLegendRow * static_cast<double>(curves_.size() + 1);
    add(R"(<svg xmlns="http://www.w3.org/2000/svg" width="860" height=")", height,
        R"(" font-family="sans-serif" font-size="12">)");
    add(R"(<rect width="100%" height="100%" fill="white"/>)");
    label(kLeft, 22, "start", text(in_flops_ ? "GFLOP/s" : "GB/s", " on ", title));
    label((kLeft + kRight) / 2, kBottom + 36, "middle", x_name);
    draw_axes();
    for (size_t index = 0; index < curves_.size(); ++index) draw_curve(index);
    legend(curves_.size(), "#777777", kDashes, "the machine's peak, timed in turns with each kernel");
    return svg_ + "</svg>\n";
  }

 private:
  static constexpr const char* kDashes = R"( stroke-dasharray="5 4")";

  double first() const { return *xs_.begin(); }
  double last() const { return *xs_.rbegin(); }
  double rate(const Plot::Point& point) const {
    return (in_flops_ ? point.speed.flops : point.speed.bytes) / point.speed.seconds / 1e9;
  }
  double peak(const Plot::Point& point) const {
    return point.speed.peak_share > 0 ? rate(point) / point.speed.peak_share : 0;
  }
  double y_step() const { return round_step(highest_, 8); }

  double x_at(double x) const {
    const double share = xs_.size() == 1   ? 0.5
                         : is_logarithmic_ ? std::log(x / first()) / std::log(last() / first())
                                           : (x - first()) / (last() - first());
    return kLeft + share * (kRight - kLeft);
  }
  double y_at(double y) const { return kBottom - (kBottom - kTop) * y / (std::ceil(highest_ / y_step()) * y_step()); }

  template <class... Parts>
  void add(const Parts&... parts) {
    svg_ += text(parts..., '\n');
  }
  void label(double x, double y, const char* anchor, const std::string& words) {
    add(R"(<text x=")", x, R"(" y=")", y, R"(" text-anchor=")", anchor, R"(">)", escaped(words), "</text>");
  }
  void line(const std::string& points, const char* colour, const char* dashes = "") {
    add(R"(<polyline fill="none" stroke=")", colour, '"', dashes, R"( points=")", points, R"("/>)");
  }
  static std::string place(double x, double y) { return text(fixed(x, 1), ',', fixed(y, 1), ' '); }

  void draw_axes() {
    constexpr double kLabelWidth = 44;
    for (int step = 0; (step - 1) * y_step() < highest_; ++step) {
      const double y = y_at(step * y_step());
      line(place(kLeft, y) + place(kRight, y), "#dddddd");
      label(kLeft - 8, y + 4, "end", text(step * y_step()));
    }
    double free_from = 0;
    for (const double x : xs_) {
      if (x_at(x) < free_from) continue;
      line(place(x_at(x), kBottom) + place(x_at(x), kBottom + 5), "#777777");
      label(x_at(x), kBottom + 18, "middle", x == std::trunc(x) ? fixed(x, 0) : text(x));
      free_from = x_at(x) + kLabelWidth;
    }
  }

  void draw_curve(size_t index) {
    const char* colour = kColours[index % kColours.size()];
    std::string rates;
    std::string peaks;
    for (const Plot::Point& point : curves_[index].points) {
      rates += place(x_at(point.x), y_at(rate(point)));
      if (peak(point) > 0) peaks += place(x_at(point.x), y_at(peak(point)));
      add(R"(<circle r="2.5" fill=")", colour, R"(" cx=")", x_at(point.x), R"(" cy=")", y_at(rate(point)),
          R"("><title>)", escaped(point.spec), ": ", fixed(rate(point), 1), "</title></circle>");
    }
    line(peaks, colour, kDashes);
    line(rates, colour);
    legend(index, colour, "", curves_[index].name);
  }

  void legend(size_t row, const char* colour, const char* dashes, const std::string& name) {
    const double y = kBottom + 56 + kLegendRow * static_cast<double>(row);
    line(place(kLeft, y) + place(kLeft + 24, y), colour, dashes);
    label(kLeft + 32, y + 4, "start", name);
  }

  std::span<const Plot::Curve> curves_;
  std::set<double> xs_;
  bool in_flops_ = false;  // every point that does any work is a product
  bool is_logarithmic_ = false;
  double highest_ = 1e-3;
  std::string svg_;
};

}  // namespace

Plot::Plot(std::string path, std::span<const Job> jobs) : path_(std::move(path)) {
  if (jobs.empty()) refuse("--plot: this shard has no spec");
  size_t most = 0;
  for (const auto& [placeholder, first_value] : jobs.front().swept) {
    std::set<double> values;
    const bool is_numeric = std::ranges::all_of(jobs, [&, &name = placeholder](const Job& job) {
      const auto value = job.swept.contains(name) ? number_in(job.swept.at(name)) : std::nullopt;
      if (value) values.insert(*value);
      return value.has_value();
    });
    if (is_numeric && values.size() > most) std::tie(most, placeholder_) = std::pair(values.size(), placeholder);
  }
  if (most == 0) refuse("--plot needs a --sweep over numbers whose {NAME} is in every spec");
  if (!path_.ends_with(".svg") && !path_.ends_with(".SVG"))
    refuse("--plot writes SVG, so '", path_, "' must end in .svg");
  if (access((std::filesystem::path(path_).parent_path() / ".").c_str(), W_OK) != 0)
    fail_io(errno, "cannot write '", path_, '\'');
}

void Plot::add(const Job& job, const std::string& origin, const Speed& speed) {
  std::string name = job.written;
  for (const auto& [placeholder, value] : job.swept)
    if (placeholder != placeholder_) name += text(", ", placeholder, " = ", value);
  if (origin != "default") name += text(" (", origin, ')');
  auto curve = std::ranges::find(curves_, name, &Curve::name);
  if (curve == curves_.end()) curve = curves_.insert(curve, {name});
  const double x = *number_in(job.swept.at(placeholder_));
  curve->points.insert(std::ranges::upper_bound(curve->points, x, {}, &Point::x), {x, job.spec, speed});
}

void Plot::write(const std::string& title) const {
  const std::string svg = Drawing(curves_).svg(title, placeholder_.substr(1, placeholder_.size() - 2));
  tools::replace_files({&path_, 1}, {&svg, 1});
}

}  // namespace tilery::cli
