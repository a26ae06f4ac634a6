//! Our schema, and the statements on it. Only `sources` has statements for any other database.

use std::{collections::HashMap, fs, path::PathBuf};

use sqlx::{AssertSqlSafe, Executor, SqlSafeStr};
use syn::visit::{self, Visit};

use crate::harness::Database;

const CRATES: [&str; 8] = ["store", "accounts", "relay", "watch", "coordinator", "desk", "inbound", "engine"];
const VERBS: [&str; 4] = ["select", "insert", "update", "delete"];

/// The texts in a file's code, and the values of its text constants.
#[derive(Default)]
struct Texts {
    all: Vec<String>,
    constants: HashMap<String, String>,
}

impl Visit<'_> for Texts {
    fn visit_lit_str(&mut self, text: &syn::LitStr) {
        self.all.push(text.value());
    }

    fn visit_item_const(&mut self, item: &syn::ItemConst) {
        if let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) = &*item.expr {
            self.constants.insert(item.ident.to_string(), text.value());
        }
        visit::visit_item_const(self, item);
    }

    /// A `format!` that fills in only constants is as fixed as a literal.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let Some(template) = call.parse_body::<syn::LitStr>().ok().filter(|_| call.path.is_ident("format")) else {
            return;
        };
        let fill = |text: String, (name, value): (&String, &String)| text.replace(&format!("{{{name}}}"), value);
        let filled = self.constants.iter().fold(template.value(), fill);
        self.all.extend((!filled.contains('{')).then_some(filled));
    }

    /// A query builder begins with only the first part of its statement.
    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        if !matches!(&*call.func, syn::Expr::Path(it) if it.path.segments[0].ident == "QueryBuilder") {
            visit::visit_expr_call(self, call);
        }
    }

    fn visit_attribute(&mut self, _: &syn::Attribute) {}
}

fn source_files(folder: PathBuf) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { source_files(path) } else { vec![path] }).collect()
}

/// Each statement that is written out in this crate, with its file.
fn statements(name: &str) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    for file in source_files(format!("../{name}/src").into()) {
        let mut texts = Texts::default();
        texts.visit_file(&syn::parse_file(&fs::read_to_string(&file).unwrap()).unwrap());
        // A sentence may begin with "with" too, but it names no subquery.
        let is_statement = |text: &String| match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["with", ..] => text.contains(" as "),
            [verb, _, ..] => VERBS.contains(&verb),
            _ => false,
        };
        found.extend(texts.all.into_iter().filter(is_statement).map(|text| (file.clone(), text)));
    }
    found
}

#[tokio::test]
async fn every_statement_fits_the_schema() {
    let database = Database::create().await;
    let all: Vec<_> = CRATES.into_iter().flat_map(statements).collect();
    let mut faults = Vec::new();
    for (file, statement) in &all {
        if let Err(error) = database.pool.prepare(AssertSqlSafe(statement.as_str()).into_sql_str()).await {
            faults.push(format!("{}: {error}\n{statement}", file.display()));
        }
    }
    assert!(all.len() > 200, "only {} statements were found", all.len());
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn only_the_store_writes_workflows() {
    let writes = |statement: &str| {
        let words: Vec<&str> = statement.split_whitespace().map(|word| word.trim_matches(['(', ')'])).collect();
        let is_ours =
            |word: &str| ["workflows", "open_workflows", "timeline", "search_terms", "signals"].contains(&word);
        words.windows(3).any(|it| matches!(it, ["update", table, _] | ["insert", "into", table] | ["delete", "from", table] if is_ours(table)))
    };
    let writers: Vec<&str> =
        CRATES.into_iter().filter(|name| statements(name).iter().any(|(_, text)| writes(text))).collect();
    assert_eq!(writers, ["store"]);
}

/// Each table and view with its columns, indexes and triggers, and then the functions.
const DESCRIBE: &str = r"
    select string_agg(part, E'\n\n' order by part collate ucs_basic) || E'\n' from (
        select concat_ws(E'\n', case relkind when 'v' then 'view ' when 'c' then 'type ' else 'table ' end || relname,
            (select string_agg(concat('    ', attname, ' ', format_type(atttypid, atttypmod), case when attnotnull then ' not null' end), E'\n' order by attnum)
             from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped),
            (select string_agg(line, E'\n' order by line collate ucs_basic) from (
                select regexp_replace(pg_get_indexdef(indexrelid), '^CREATE (.*) ON \S+ USING btree', '  \1') from pg_index where indrelid = c.oid
                union all select '  TRIGGER ' || tgname from pg_trigger where tgrelid = c.oid and not tgisinternal) as lines(line)))
        from pg_class c where relnamespace = 'public'::regnamespace and relkind in ('r', 'v', 'c') and relname <> '_sqlx_migrations'
        union all
        select 'function ' || oid::regprocedure from pg_proc where pronamespace = 'public'::regnamespace) as parts(part)";

#[tokio::test]
async fn the_snapshot_is_what_the_migrations_make() {
    let database = Database::create().await;
    let schema: String = sqlx::query_scalar(DESCRIBE).fetch_one(&database.pool).await.unwrap();
    let (snapshot, made) = ("../store/schema.txt", concat!(env!("CARGO_TARGET_TMPDIR"), "/schema.txt"));
    fs::write(made, &schema).unwrap();
    assert!(
        fs::read_to_string(snapshot).unwrap() == schema,
        "crates/store/schema.txt is out of date; copy {made} over it"
    );
}
