#include "cli/program.hpp"

int main(int argc, char** argv) {
  return gpusonde::cli::run_program(argc, argv, {});
}
