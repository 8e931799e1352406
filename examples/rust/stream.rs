//! Streams a chat model's answer:  stream MODEL QUESTION [MAX-TOKENS]
//!
//!     rustc --edition 2021 stream.rs -L "$RUNTIME/lib" -C "link-arg=-Wl,-rpath,$RUNTIME/lib"

use std::error::Error;
use std::ffi::{CStr, CString};
use std::io::{self, Write};
use std::os::raw::{c_char, c_void};
use std::{env, process, ptr, slice};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Handle = *mut c_void;

const OK: i32 = 0;
const BUFFER_TOO_SMALL: i32 = 2;

// From lrt.h. No struct crosses this boundary, so these hold at any commit of llama.cpp.
#[link(name = "llama_runtime-shim")]
extern "C" {
    fn lrt_last_error() -> *const c_char;
    fn lrt_choose(options: *const c_char, waiting: Handle, user: Handle, report: Handle) -> i32;
    fn lrt_cpu_variant() -> *const c_char;
    fn lrt_model_open(path: *const c_char, options: *const c_void, model: *mut Handle) -> i32;
    fn lrt_model_close(model: Handle);
    fn lrt_chat_tokens(
        model: Handle,
        roles: *const *const c_char,
        contents: *const *const c_char,
        count: i64,
        tokens: *mut i32,
        capacity: i64,
        length: *mut i64,
    ) -> i32;
    fn lrt_begin(
        model: Handle,
        tokens: *const i32,
        count: i64,
        max_tokens: i64,
        temperature: f32,
        seed: u32,
    ) -> i32;
    fn lrt_next(model: Handle, piece: *mut *const c_char, length: *mut i64) -> i32;
}

fn check(status: i32) -> Result<()> {
    if status == OK {
        return Ok(());
    }
    let message = unsafe { CStr::from_ptr(lrt_last_error()) };
    Err(message.to_string_lossy().into())
}

/// Calls `fill` with a buffer, its capacity and a place for the size, until the buffer is enough.
fn filled<T: Clone + Default>(fill: impl Fn(*mut T, i64, *mut i64) -> i32) -> Result<Vec<T>> {
    let (mut buffer, mut size) = (Vec::new(), 0);
    loop {
        let status = fill(buffer.as_mut_ptr(), buffer.len() as i64, &mut size);
        buffer.resize(size as usize, T::default());
        if status != BUFFER_TOO_SMALL {
            return check(status).map(|()| buffer);
        }
    }
}

struct Model(Handle);

impl Model {
    fn open(path: &str) -> Result<Model> {
        let (path, mut handle) = (CString::new(path)?, ptr::null_mut());
        check(unsafe { lrt_model_open(path.as_ptr(), ptr::null(), &mut handle) })?;
        Ok(Model(handle))
    }

    fn ask(&mut self, question: &str, max_tokens: i64) -> Result<()> {
        let (role, question) = (CString::new("user")?, CString::new(question)?);
        let (roles, contents) = (&role.as_ptr(), &question.as_ptr());
        let tokens = filled(|tokens, capacity, size| unsafe {
            lrt_chat_tokens(self.0, roles, contents, 1, tokens, capacity, size)
        })?;
        let count = tokens.len() as i64;
        check(unsafe { lrt_begin(self.0, tokens.as_ptr(), count, max_tokens, 0.0, 0) })
    }

    /// A piece lasts until the next call, which the borrow of `self` enforces.
    fn next_piece(&mut self) -> Result<Option<&str>> {
        let (mut piece, mut length) = (ptr::null(), 0);
        check(unsafe { lrt_next(self.0, &mut piece, &mut length) })?;
        if length == 0 {
            return Ok(None);
        }
        let bytes = unsafe { slice::from_raw_parts(piece.cast(), length as usize) };
        Ok(Some(std::str::from_utf8(bytes)?))
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        unsafe { lrt_model_close(self.0) }
    }
}

fn stream(path: &str, question: &str, max_tokens: i64) -> Result<()> {
    let none = ptr::null_mut();
    check(unsafe { lrt_choose(ptr::null(), none, none, none) })?;
    let variant = unsafe { CStr::from_ptr(lrt_cpu_variant()) };
    eprintln!("cpu: {}", variant.to_string_lossy());

    let (mut model, mut out) = (Model::open(path)?, io::stdout());
    model.ask(question, max_tokens)?;
    while let Some(piece) = model.next_piece()? {
        out.write_all(piece.as_bytes())?;
        out.flush()?;
    }
    Ok(writeln!(out)?)
}

fn main() {
    let args: Vec<String> = env::args().collect();
    let max_tokens = args.get(3).map_or(256, |text| text.parse().unwrap_or(0));
    if !(3..=4).contains(&args.len()) || max_tokens < 1 {
        eprintln!("usage: stream MODEL QUESTION [MAX-TOKENS]");
        process::exit(2);
    }
    if let Err(error) = stream(&args[1], &args[2], max_tokens) {
        eprintln!("stream: {error}");
        process::exit(1);
    }
}
