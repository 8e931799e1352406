fn main() {
    let runtime = std::env::var("LLAMA_RUNTIME_DIR").expect("set LLAMA_RUNTIME_DIR");
    println!("cargo:rerun-if-env-changed=LLAMA_RUNTIME_DIR");
    println!("cargo:rustc-link-arg=-Wl,-rpath,{runtime}");
}
