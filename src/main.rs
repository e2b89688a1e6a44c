fn main() -> std::process::ExitCode {
    radian::main()
}
