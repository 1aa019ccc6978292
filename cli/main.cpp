// The command line's grammar and its exit status.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <map>
#include <string_view>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/text.hpp"
#include "runtime/tools.hpp"

namespace tilery::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string("tilery ") + tilery_version());
    app_.require_subcommand(0, 1);
    app_.footer(
        "Examples:\n"
        "  tilery run 'matmul f32[128,768] f32[768,3072] bias=f32[3072] act=gelu'\n"
        "  tilery dump 'permute u8[224,224,3] perm=[2,0,1]' --target neon\n"
        "  tilery bench 'einsum bhqd,bhkd->bhqk f32[1,12,128,64] f32[1,12,128,64]'\n"
        "  tilery tune workload.txt --db tuning.jsonl\n\n"
        "Each command has its own --help. Exit status: 0, 1 for a failure, 2 for wrong usage or a bad spec.");
    add_run();
    add_dump();
    add_explain();
    add_bench();
    add_tune();
    add_emit();
    add_exec();
    add_db();
    CLI::App& command = add(app_, "info", "Show the CPU, its features and caches, and the target that were found", info,
                            "  tilery info --json");
    add_machine(command);
    command.add_flag_callback("--json", [this] { request_.format = Format::json; }, "Print JSON");
  }

  int execute(int argc, char** argv) {
    // A program's arguments never meet the parser, which would take some of them apart.
    if (argc > 1 && std::string_view(argv[1]) == "exec") {
      char** const end = argv + argc;
      char** first =
          std::find_if(argv + 2, end, [](std::string_view word) { return word == "--" || !word.starts_with('-'); });
      argc = static_cast<int>(first - argv);
      request_.program.assign(first != end && std::string_view(*first) == "--" ? first + 1 : first, end);
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kWrongUsage;
    }
    if (chosen_ == nullptr) {
      report(app_.help());
      return kWrongUsage;
    }
    if (chosen_ != exec) take_over_variables(request_);
    tools::set_warning_handler(warn);
    chosen_(request_);
    return 0;
  }

 private:
  using Command = void (*)(const Request&);

  CLI::App& add(CLI::App& parent, const char* name, const char* summary, Command command, const char* examples) {
    CLI::App* app = parent.add_subcommand(name, summary);
    return *app->footer(std::string("Examples:\n") + examples)->callback([this, command] { chosen_ = command; });
  }

  // One value for each mention, so that a positional argument may follow.
  static CLI::Option* add_list(CLI::App& command, const char* name, std::vector<std::string>& values,
                               const char* help) {
    return command.add_option(name, values, help)->allow_extra_args(false);
  }

  static CLI::Option* add_one(CLI::App& command, const char* name, std::vector<std::string>& values, const char* help) {
    return command.add_option_function<std::string>(
        name, [&values](const std::string& value) { values = {value}; }, help);
  }

  template <class Seconds>
  static CLI::Option* add_seconds(CLI::App& command, const char* name, Seconds& value, const char* help) {
    const auto set = [name, &value](double seconds) {
      if (!(seconds > 0) || std::isinf(seconds))
        throw CLI::ValidationError(name, "must be a positive number of seconds");
      value = seconds;
    };
    return command.add_option_function<double>(name, set, help)->type_name("SECONDS");
  }

  void add_machine(CLI::App& command) {
    command.add_option("--target", request_.target, "avx2, avx512, neon or interpreter (default: the host's best)");
    command
        .add_option_function<int>(
            "--threads", [this](int threads) { request_.threads = threads; },
            "Threads to run with, and whose records apply; 0 is all cores (default: TILERY_NUM_THREADS, or 1)")
        ->type_name("N");
  }

  void add_cpu(CLI::App& command) {
    command
        .add_option_function<std::string>(
            "--cpu", [this](const std::string& name) { request_.cpu = name; },
            "A family of CPUs, such as zen5 or neoverse-v2; it implies the target (default: the host's CPU)")
        ->type_name("NAME");
  }

  void add_db_option(CLI::App& command) {
    command.add_option("--db", request_.db, "Tuning records to use (default: TILERY_TUNING)")->type_name("FILE");
  }

  void add_kernel_options(CLI::App& command) {
    add_machine(command);
    add_db_option(command);
    add_one(command, "--schedule", request_.schedules, "A schedule, as `dump --stage schedule` prints it");
  }

  void add_workload(CLI::App& command) {
    command.add_option("SPEC|FILE", request_.sources, "Specs, or files with one a line; - is standard input")
        ->required();
    add_list(command, "--sweep", request_.sweeps, "Values for {NAME} in the lines: m=1..32, n=8..64:8, k=64,128")
        ->type_name("NAME=VALUES");
    command.add_option("--shard", request_.shard, "Every Nth spec from number I (from 0); auto asks mpirun or srun")
        ->type_name("I/N");
    add_sizes(command);
    command.add_flag("--cold", request_.cold, "Rotate the operands through more memory than the caches hold");
    add_machine(command);
    add_formats(command);
  }

  void add_formats(CLI::App& command) {
    CLI::Option* json = command.add_flag_callback("--json", [this] { request_.format = Format::json; }, "Print JSON");
    command.add_flag_callback("--csv", [this] { request_.format = Format::csv; }, "Print CSV")->excludes(json);
  }

  void add_batch(CLI::App& command) {
    const auto set = [this](int64_t count) {
      if (count < 0) throw CLI::ValidationError("--batch", "a count cannot be negative");
      request_.batch = count;
    };
    command.add_option_function<int64_t>("--batch", set, "The count for batch=arg (default: 64)")->type_name("N");
  }

  void add_sizes(CLI::App& command) {
    add_list(command, "--size", request_.sizes, "The value of a named size; once for each name")
        ->type_name("NAME=VALUE");
  }

  void add_run() {
    CLI::App& command = add(app_, "run", "Run a kernel on .npy files or seeded data, and check its result", run,
                            "  tilery run 'matmul f32[197,768] f32[768,768]' a.npy b.npy -o c.npy\n"
                            "  tilery run 'batched_gemm f64[23,23] f64[23,23] batch=500 beta=1'");
    add_one(command, "SPEC", request_.sources, "The problem")->required();
    command.add_option("IN.npy", request_.inputs,
                       "Inputs, bias, mul, add, scales and zeros, alpha, beta, then the old output unless beta is 0");
    add_list(command, "-o,--output", request_.outputs, "Where to write the result; twice for dA and dB")
        ->type_name("OUT.npy");
    add_batch(command);
    add_sizes(command);
    add_kernel_options(command);
  }

  void add_dump() {
    CLI::App& command = add(app_, "dump", "Print a stage of the compiler, for any target", dump,
                            "  tilery dump 'matmul f32[6,64] f32[64,16]'\n"
                            "  tilery dump 'matmul f32[512,512] f32[512,512]' --cpu neoverse-v2 --stage schedule");
    add_one(command, "SPEC", request_.sources, "The problem")->required();
    static const std::map<std::string, tilery_stage> kStages = {{"nest", TILERY_STAGE_NEST},
                                                                {"schedule", TILERY_STAGE_SCHEDULE},
                                                                {"vector", TILERY_STAGE_VECTOR},
                                                                {"llvm", TILERY_STAGE_LLVM},
                                                                {"asm", TILERY_STAGE_ASM}};
    const auto set = [this](const std::string& name) {
      if (!kStages.contains(name))
        throw CLI::ValidationError("--stage", "'" + name + "' is none of nest, schedule, vector, llvm and asm");
      request_.stage = kStages.at(name);
    };
    command.add_option_function<std::string>("--stage", set, "nest, schedule, vector, llvm or asm (the default)");
    add_cpu(command);
    add_kernel_options(command);
  }

  void add_explain() {
    CLI::App& command =
        add(app_, "explain", "Say why a kernel has its schedule, for any CPU", explain,
            "  tilery explain 'matmul f32[384,768] f32[768,768]' --measure\n"
            "  tilery explain 'einsum ab,bc,cd->ad f32[900,80] f32[80,700] f32[700,20]' --cpu zen5 --threads 16");
    add_one(command, "SPEC", request_.sources, "The problem")->required();
    add_sizes(command);
    command.add_flag("--measure", request_.measure, "Time the schedule and its rivals on one thread of this host");
    command.add_flag_callback("--json", [this] { request_.format = Format::json; }, "Print JSON");
    add_cpu(command);
    add_kernel_options(command);
  }

  void add_bench() {
    CLI::App& command = add(app_, "bench", "Time kernels, and their compilation", bench,
                            "  tilery bench workload.txt --json\n"
                            "  tilery bench 'matmul f32[{m},{k}] f32[{k},64]' --sweep m=1..32 --sweep k=64,128,256\n"
                            "  tilery bench workload.txt --db tuning.jsonl");
    add_workload(command);
    add_db_option(command);
    add_list(command, "--schedule", request_.schedules, "A schedule to time beside the default; may be repeated");
    add_seconds(command, "--seconds", request_.seconds, "How long to time each spec (default: 0.2)");
    command.add_option("--plot", request_.plot, "Draw the speed against a --sweep's values")->type_name("FILE.svg");
    add_batch(command);
  }

  void add_tune() {
    CLI::App& command = add(app_, "tune", "Search for faster schedules, and record them", tune,
                            "  TILERY_LOG=workload.txt TILERY_LOG_CALLS=1 ./app\n"
                            "  tilery tune workload.txt --db tuning.jsonl --total 60\n"
                            "  TILERY_TUNING=tuning.jsonl ./app\n"
                            "  mpirun -n 2 tilery tune workload.txt --db tuning.jsonl --shard auto");
    command.add_option("--db", request_.db, "The file of records to add to")->type_name("FILE")->required();
    CLI::Option* budget = add_seconds(command, "--budget", request_.budget, "For each spec (default: 1)");
    add_seconds(command, "--total", request_.total,
                "For all specs, shared by their run time: calls in the log, times the time of one")
        ->excludes(budget);
    command.add_flag("--retune", request_.retune, "Also search for the specs that have a verdict");
    add_workload(command);
  }

  void add_emit() {
    CLI::App& command = add(app_, "emit", "Write kernels as an object file and a C header that need no library", emit,
                            "  tilery emit 'matmul f32[8,64] f32[64,64]' --name dense --target neon -o generated");
    add_one(command, "SPEC|FILE", request_.sources, "A spec, or a file with one a line")->required();
    command.add_option("--name", request_.name, "Of the function and the two files")->required();
    add_one(command, "-o,--output", request_.outputs, "Where to write NAME.o and NAME.h")->type_name("DIR")->required();
    add_cpu(command);
    add_kernel_options(command);
  }

  void add_exec() {
    CLI::App& command =
        add(app_, "exec", "Run the PROGRAM after -- with Tilery's gemm and gemv in place of those of its BLAS", exec,
            "  tilery exec -- ./simulation input.txt\n"
            "  tilery exec --report -- python3 script.py");
    command.add_flag("--report", request_.report, "Afterwards, print the shapes that took the time to standard error");
  }

  void add_db() {
    CLI::App& db = *app_.add_subcommand("db", "List and merge tuning records")->require_subcommand(1);
    db.footer("Examples:\n  tilery db show tuning.jsonl\n  tilery db merge node*.jsonl -o tuning.jsonl");
    CLI::App& show =
        add(db, "show", "List the best record of each key", show_db, "  tilery db show tuning.jsonl --csv");
    show.add_option("FILE,--db", request_.db, "Tuning records")->required();
    add_formats(show);
    CLI::App& merge = add(db, "merge", "Keep the best record of each key in one file", merge_db,
                          "  tilery db merge node*.jsonl -o tuning.jsonl");
    merge.add_option("FILE", request_.inputs, "Tuning records")->required();
    add_one(merge, "-o,--output,--db", request_.outputs, "The merged file; records that it has take part")
        ->type_name("FILE")
        ->required();
  }

  CLI::App app_{"Tilery compiles matrix products, contractions and layout changes to machine code.", "tilery"};
  Request request_;
  Command chosen_ = nullptr;
};

}  // namespace
}  // namespace tilery::cli

int main(int argc, char** argv) {
  using namespace tilery::cli;
  // A limit on file sizes should fail a write as a full disk does, not end the process halfway through it.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  try {
    return CommandLine().execute(argc, argv);
  } catch (...) {
    const tilery::Error error = current_error("tilery: ");
    report(error.what());
    return error.status() == TILERY_ERROR_INVALID ? kWrongUsage : kFailure;
  }
}
