//! Usage: answer [MODEL QUESTION]. Prints the answer, and then the files that are mapped.

use std::error::Error;
use std::num::NonZeroU32;

use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_2::model::{LlamaChatMessage, LlamaModel};
use llama_cpp_2::sampling::LlamaSampler;

fn answer(backend: &LlamaBackend, path: &str, question: &str) -> Result<(), Box<dyn Error>> {
    let model = LlamaModel::load_from_file(backend, path, &LlamaModelParams::default())?;
    let params = LlamaContextParams::default()
        .with_n_ctx(NonZeroU32::new(256))
        .with_n_threads(1)
        .with_n_threads_batch(1);
    let mut context = model.new_context(backend, params)?;

    let chat = [LlamaChatMessage::new("user".into(), question.into())?];
    let prompt = model.apply_chat_template(&model.chat_template(None)?, &chat, true)?;
    let vocab = model.vocab();
    let mut tokens = vocab.tokenize(prompt.as_bytes(), true, true);
    let mut sampler = LlamaSampler::greedy();
    for _ in 0..12 {
        context.decode(&mut LlamaBatch::get_one(&tokens)?)?;
        let token = sampler.sample(&context, -1);
        let piece = vocab.token_to_piece(token, false, None);
        print!("{}", String::from_utf8_lossy(&piece));
        tokens = vec![token];
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let backend = LlamaBackend::init()?;
    let arguments: Vec<String> = std::env::args().collect();
    if let [_, path, question] = &arguments[..] {
        answer(&backend, path, question)?;
    }
    println!("\n{}", std::fs::read_to_string("/proc/self/maps")?);
    Ok(())
}
