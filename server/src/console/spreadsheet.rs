//! CSV as Excel reads it.

use chrono::NaiveDateTime;
use desk::Desk;
use model::{money::Decimal, time::Time};
use store::Error;

pub enum Cell {
    Text(String),
    Number(i64),
    /// An exact decimal, which a spreadsheet can add up.
    Decimal(Option<Decimal>),
    Time(Option<Time>),
}

impl<T: ToString> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        Self::Text(value.map(|value| value.to_string()).unwrap_or_default())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

/// Times are written as a clock in `zone` reads, since Excel takes a time with an offset for text.
pub async fn write(desk: &Desk, zone: &str, rows: Vec<Vec<Cell>>) -> store::Result<Vec<u8>> {
    let times = rows.iter().flatten().filter_map(|cell| if let Cell::Time(at) = cell { *at } else { None });
    let times: Vec<Time> = times.collect();
    csv(rows, desk.calendar.in_zone(zone, &times).await?).map_err(|error| Error::Internal(error.to_string()))
}

fn csv(rows: Vec<Vec<Cell>>, local_times: Vec<NaiveDateTime>) -> anyhow::Result<Vec<u8>> {
    let mut local_times = local_times.into_iter().map(|at| at.format("%F %T").to_string());
    // Without the byte order mark Excel reads the file in the system's code page, which garbles Korean.
    let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::from("\u{feff}"));
    for row in rows {
        writer.write_record(row.into_iter().map(|cell| match cell {
            Cell::Text(text) => as_text(text),
            Cell::Number(number) => number.to_string(),
            Cell::Decimal(number) => number.map(|number| number.to_string()).unwrap_or_default(),
            Cell::Time(at) => at.and_then(|_| local_times.next()).unwrap_or_default(),
        }))?;
    }
    Ok(writer.into_inner()?)
}

/// An apostrophe keeps Excel from running a cell as a formula, and from dropping digits of what looks like a number.
fn as_text(text: String) -> String {
    let loses_digits =
        text.bytes().all(|byte| byte.is_ascii_digit()) && (text.len() > 11 || text.len() > 1 && text.starts_with('0'));
    // Such as 12E345, 1.10 or 3-4, which would become a number or a date.
    let is_converted = text.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        && !text.bytes().all(|byte| byte.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_digit() || b"eE+-.,/:% ".contains(&byte));
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula || loses_digits || is_converted { format!("'{text}") } else { text }
}

#[cfg(test)]
mod tests {
    use super::{Cell, csv};

    #[test]
    fn text_stays_text() {
        let texts = ["=1+1", " @cmd", "-2", "007", "9007199254740993", "1042", "12E345", "3-4", "주문 \"7\", 8\n9"];
        let row = texts.into_iter().map(|text| Cell::Text(text.to_owned())).chain([Cell::Number(-2), Cell::Time(None)]);
        let file = String::from_utf8(csv(vec![row.collect()], Vec::new()).unwrap()).unwrap();
        assert_eq!(
            file,
            "\u{feff}'=1+1,' @cmd,'-2,'007,'9007199254740993,1042,'12E345,'3-4,\"주문 \"\"7\"\", 8\n9\",-2,\r\n"
        );
    }
}
