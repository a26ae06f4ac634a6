//! Conditions on a table's columns, in the forms that its indexes serve.

use config::{Filter, Test};
use store::Result;

use super::{column::Column, table::Table};
use crate::database::{Dialect, Values};

/// The tests of a [`Filter`], each with its column.
pub(crate) type Tests = Vec<(Column, Test)>;

/// A condition that all of these hold.
pub(crate) fn all_of(conditions: impl IntoIterator<Item = String>) -> String {
    joined(conditions, "and", "true", "false")
}

/// A condition that one of these holds.
pub(crate) fn any_of(conditions: impl IntoIterator<Item = String>) -> String {
    joined(conditions, "or", "false", "true")
}

fn joined(conditions: impl IntoIterator<Item = String>, word: &str, neutral: &str, decisive: &str) -> String {
    let conditions: Vec<String> = conditions.into_iter().filter(|condition| condition != neutral).collect();
    match &conditions[..] {
        [] => neutral.to_owned(),
        _ if conditions.iter().any(|condition| condition == decisive) => decisive.to_owned(),
        [one] => one.clone(),
        _ => format!("({})", conditions.join(&format!(" {word} "))),
    }
}

impl Column {
    /// A condition that it holds one of these texts, as its own type and collation compare them.
    pub fn is_like_one_of(&self, texts: &[impl AsRef<str>], values: &mut Values) -> String {
        let texts = texts.iter().map(AsRef::as_ref);
        if self.dialect == Dialect::MySql {
            return self.is_in(texts.map(Some));
        }
        let fitting: Vec<String> = texts.filter_map(|text| self.fit(text)).collect();
        let fitting = values.array(&fitting.iter().map(String::as_str).collect::<Vec<_>>());
        format!("{self} = any({fitting}::{}[])", self.type_name)
    }

    /// The same, where `a` is not `A`.
    pub fn is_among(&self, texts: &[impl AsRef<str>], values: &mut Values) -> String {
        let is_loose = self.dialect == Dialect::MySql && self.is_text();
        all_of(
            [self.is_like_one_of(texts, values)].into_iter().chain(is_loose.then(|| values.has(&self.text(), texts))),
        )
    }

    /// A condition that it holds one of these values, which are written out. None stands for null.
    pub fn is_in<'a>(&self, values: impl IntoIterator<Item = Option<&'a str>>) -> String {
        let values: Vec<Option<&str>> = values.into_iter().collect();
        let literals: Vec<String> = values.iter().flatten().filter_map(|value| self.literal(value)).collect();
        let is_listed = (!literals.is_empty()).then(|| format!("{self} in ({})", literals.join(", ")));
        any_of(is_listed.into_iter().chain(values.contains(&None).then(|| format!("{self} is null"))))
    }

    /// The opposite of [`Self::is_in`], which a null meets unless it is among the values.
    pub fn is_not_in<'a>(&self, values: impl IntoIterator<Item = Option<&'a str>>) -> String {
        let values: Vec<Option<&str>> = values.into_iter().collect();
        let literals: Vec<String> = values.iter().flatten().filter_map(|value| self.literal(value)).collect();
        let has_other = if literals.is_empty() {
            if !values.contains(&None) {
                return "true".to_owned();
            }
            format!("{self} is not null")
        } else if self.dialect == Dialect::MySql && !self.labels.is_empty() {
            // An index on an enum serves only equality. A value that was refused is stored as ''.
            let all = self.labels.iter().filter_map(|label| self.literal(label)).chain(["''".to_owned()]);
            format!("{self} in ({})", all.filter(|label| !literals.contains(label)).collect::<Vec<_>>().join(", "))
        } else {
            format!("{self} not in ({})", literals.join(", "))
        };
        any_of(
            [has_other]
                .into_iter()
                .chain((self.is_nullable && !values.contains(&None)).then(|| format!("{self} is null"))),
        )
    }

    fn passes(&self, test: &Test) -> String {
        let values = test.values.iter().map(Option::as_deref);
        if test.is_negated { self.is_not_in(values) } else { self.is_in(values) }
    }
}

impl Table {
    /// The tests of a filter, which is the setting `key`. None if no row can pass it: a column that this version of
    /// a library's table lacks counts as null.
    pub fn tests(&self, key: &str, filter: &Filter) -> Result<Option<Tests>> {
        let mut tests = Vec::new();
        for (name, test) in &filter.0 {
            match self.find(name) {
                Some(column) => tests.push((column, test.clone())),
                None if !self.is_a_librarys => return Err(self.lacks(name, &format!("Correct `{key}`"))),
                None if test.values.contains(&None) == test.is_negated => return Ok(None),
                None => {}
            }
        }
        Ok(Some(tests))
    }

    /// A condition that a row passes the filter, which is the setting `key`. With no filter, none does.
    pub fn condition(&self, key: &str, filter: Option<&Filter>) -> Result<String> {
        let tests = filter.map(|filter| self.tests(key, filter)).transpose()?.flatten();
        Ok(tests.as_ref().map_or("false".to_owned(), passes))
    }
}

/// A condition that a row passes all of these tests.
pub(crate) fn passes(tests: &Tests) -> String {
    all_of(tests.iter().map(|(column, test)| column.passes(test)))
}

/// A condition that the first of these rules which a row passes says `true`, or that it passes none.
///
/// It takes the columns one after another, and under each lists the values that lead to the same question of the next.
/// Unlike the negation of the rules, that is a set of ranges in an index on those columns.
pub(crate) fn by_first_rule(rules: &[(&Tests, bool)], columns: &[Column]) -> String {
    let tests_any = |tests: &Tests| tests.iter().any(|(tested, _)| columns.iter().any(|it| it.name == tested.name));
    let Some((column, later)) =
        columns.split_first().filter(|_| rules.first().is_some_and(|(tests, _)| tests_any(tests)))
    else {
        return rules.first().is_none_or(|(_, says)| *says).to_string();
    };
    let test_of =
        |tests: &Tests| tests.iter().find(|(tested, _)| tested.name == column.name).map(|(_, test)| test.clone());
    let fit = |value: &Option<String>| value.as_ref().map_or(Some(None), |value| column.fit(value).map(Some));
    // None stands for a value that no test names.
    let question_after = |value: Option<&Option<String>>| {
        let is_passed = |test: Test| test.values.iter().filter_map(fit).any(|it| Some(&it) == value) != test.is_negated;
        let passed: Vec<_> = rules.iter().copied().filter(|(tests, _)| test_of(tests).is_none_or(is_passed)).collect();
        by_first_rule(&passed, later)
    };
    let of_others = question_after(None);
    let mut groups: Vec<(String, Vec<Option<String>>)> = Vec::new();
    for value in
        rules.iter().filter_map(|(tests, _)| test_of(tests)).flat_map(|test| test.values).filter_map(|it| fit(&it))
    {
        let question = question_after(Some(&value));
        match groups.iter_mut().find(|(known, _)| *known == question) {
            Some((_, values)) => values.extend(Some(value).filter(|value| !values.contains(value))),
            None if question != of_others => groups.push((question, vec![value])),
            None => {}
        }
    }
    let named = groups.iter().flat_map(|(_, values)| values).map(Option::as_deref);
    let others = all_of([column.is_not_in(named), of_others]);
    let group = |(question, values): &(String, Vec<Option<String>>)| {
        all_of([column.is_in(values.iter().map(Option::as_deref)), question.clone()])
    };
    any_of([others].into_iter().chain(groups.iter().map(group)))
}
