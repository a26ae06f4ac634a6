//! Builds the console's wasm and styles, and lists them with `public/` for the binary to hold.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use flate2::{Compression, write::GzEncoder};

const WASM: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    for input in ["app/src", "crates/words", "app/Cargo.toml", "crates/model/src", "style", "public", "Cargo.lock"] {
        println!("cargo::rerun-if-changed=../{input}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let is_release = env::var("PROFILE")? == "release";
    let assets = out.join("assets");
    if assets.exists() {
        fs::remove_dir_all(&assets)?;
    }
    fs::create_dir(&assets)?;

    for file in fs::read_dir("../public")? {
        let file = file?;
        fs::copy(file.path(), assets.join(file.file_name()))?;
    }
    let options = grass::Options::default().style(grass::OutputStyle::Compressed);
    fs::write(assets.join("console.css"), grass::from_path("../style/main.scss", &options)?)?;

    let wasm_library = wasm_library()?;
    if !is_release && env::var_os("CARGO_FEATURE_DEBUG_WASM").is_none() {
        // A build script cannot tell `cargo check` from a build, and neither it nor most tests need the wasm.
    } else if wasm_library.exists() {
        let wasm = compile_console(&out, is_release)?;
        let mut bindings = wasm_bindgen_cli_support::Bindgen::new();
        bindings.input_path(wasm).out_name("console").web(true)?.omit_default_module_path(false).demangle(false);
        bindings.remove_name_section(true).remove_producers_section(true).generate(&assets)?;
    } else {
        println!("cargo::rerun-if-changed={}", wasm_library.display());
        println!(
            "cargo::warning=The {WASM} target is missing, so the console will work by links and forms, without live updates."
        );
    }
    list_assets(&assets, &out.join("assets.rs"), is_release)
}

fn wasm_library() -> Result<PathBuf> {
    let printed = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", WASM]).output()?;
    Ok(String::from_utf8(printed.stdout)?.trim().into())
}

fn compile_console(out: &Path, is_release: bool) -> Result<PathBuf> {
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. A folder of its own avoids the lock that the outer Cargo holds.
    let target = out.ancestors().nth(4).context("OUT_DIR is not inside a target folder")?.join("console");
    let profile = if is_release { "wasm" } else { "wasm-dev" };
    // Both halves must agree on this flag, or they would render different markup.
    let flags = if env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_some() { "--cfg\x1ferase_components" } else { "" };
    let status = Command::new(env::var("CARGO")?)
        .args(["rustc", "--package", "sagadesk-app", "--lib", "--crate-type", "cdylib", "--features", "hydrate"])
        .args(["--target", WASM, "--profile", profile, "--target-dir"])
        .arg(&target)
        .env("CARGO_ENCODED_RUSTFLAGS", flags)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    ensure!(status.success(), "the console did not compile for {WASM}");
    Ok(target.join(WASM).join(profile).join("sagadesk_app.wasm"))
}

/// Writes the table of assets, and the hash of their contents that names their folder.
fn list_assets(assets: &Path, table: &Path, compress: bool) -> Result<()> {
    let mut files = fs::read_dir(assets)?.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.is_file());
    files.sort();
    let (mut hasher, mut rows) = (DefaultHasher::new(), String::new());
    for file in files {
        let (name, bytes) = (file.file_name().context("a file has a name")?, fs::read(&file)?);
        bytes.hash(&mut hasher);
        let mut packed = String::new();
        if compress {
            let (gzip, brotli) = (file.with_added_extension("gz"), file.with_added_extension("br"));
            let mut encoder = GzEncoder::new(fs::File::create(&gzip)?, Compression::best());
            encoder.write_all(&bytes)?;
            encoder.finish()?;
            brotli::BrotliCompress(&mut &bytes[..], &mut fs::File::create(&brotli)?, &Default::default())?;
            packed =
                format!("(Encoding::Brotli, include_bytes!({brotli:?})), (Encoding::Gzip, include_bytes!({gzip:?}))");
        }
        rows += &format!("Asset {{ name: {name:?}, bytes: include_bytes!({file:?}), packed: &[{packed}] }},\n");
    }
    let folder = format!("/assets/{:016x}", hasher.finish());
    Ok(fs::write(table, format!("pub const FOLDER: &str = {folder:?};\nstatic ASSETS: &[Asset] = &[{rows}];"))?)
}
