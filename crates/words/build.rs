//! Joins each language's files in `locales/`, which are one for each subject.

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=locales");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for language in ["en", "ko"] {
        let mut files = fs::read_dir(format!("locales/{language}"))?
            .map(|file| Ok(file?.path()))
            .collect::<std::io::Result<Vec<_>>>()?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "ftl"));
        files.sort();
        let texts = files.iter().map(fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
        fs::write(out.join(format!("{language}.ftl")), texts.join("\n"))?;
    }
    Ok(())
}
