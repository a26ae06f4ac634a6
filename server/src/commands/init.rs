//! `sagadesk init`.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, bail};

use super::CONFIG_FILE;

/// The configuration is last, so that a failure leaves none that names a missing folder.
const FILES: [(&str, &str); 2] =
    [("flows/order.yaml", include_str!("starter/order.yaml")), (CONFIG_FILE, include_str!("starter/sagadesk.yaml"))];

const NEXT: &str = r#"Wrote sagadesk.yaml and flows/order.yaml. Next:

1. Put your services' addresses in sagadesk.yaml, and your steps in flows/order.yaml.
2. sagadesk check flows/order.yaml
3. sagadesk serve, and open the link that it prints to create the admin.
4. In another terminal in this folder, start a workflow:

   TOKEN=$(sagadesk token create checkout --role service)
   curl 'http://127.0.0.1:8080/api/v1/workflows?wait=10s' -H "Authorization: Bearer $TOKEN" -d '
     {"flow": "order", "key": "1042",
      "payload": {"order_id": 1042, "total": 39000, "customer": {"email": "mina@example.com"}}}'
"#;

pub fn run() -> anyhow::Result<()> {
    if let Some((name, _)) = FILES.iter().rfind(|(name, _)| Path::new(name).symlink_metadata().is_ok()) {
        bail!("{name} exists already, so nothing was written.\nEdit it, or run `sagadesk init` in another folder.");
    }
    fs::create_dir_all("flows").context("Cannot create the folder flows")?;
    for (name, text) in FILES {
        let written = File::create_new(name).and_then(|mut file| file.write_all(text.as_bytes()));
        written.with_context(|| format!("Cannot write {name}"))?;
    }
    Ok(io::stdout().write_all(NEXT.as_bytes())?)
}
