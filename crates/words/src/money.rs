//! Amounts of money, as each language writes them.

use model::{
    money::{Money, Totals},
    text::with_thousands,
};

use crate::Language;

impl Language {
    /// An amount, such as `₩1,890,000` or `1,890,000원`. It is never rounded.
    pub fn money(self, money: &Money) -> String {
        let number = with_thousands(&money.number());
        let (sign, number) = number.strip_prefix('-').map_or(("", number.as_str()), |size| ("−", size));
        let symbol = match (money.currency.as_str(), self) {
            ("KRW", Self::Korean) => return format!("{sign}{number}원"),
            ("KRW", _) => "₩",
            ("USD", Self::Korean) => "US$",
            ("USD", _) => "$",
            ("JPY", Self::Korean) => "JP¥",
            ("JPY", _) => "¥",
            ("EUR", _) => "€",
            ("GBP", _) => "£",
            (code, _) => return format!("{sign}{code}\u{a0}{number}"),
        };
        format!("{sign}{symbol}{number}")
    }

    /// The sum in each currency, such as `₩39,000 + $12.50`. `None` if no workflow among them has an amount.
    pub fn totals(self, totals: &Totals) -> Option<String> {
        let sums: Vec<String> = totals.sums.iter().map(|sum| self.money(sum)).collect();
        (!sums.is_empty()).then(|| sums.join(" + "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_writes_an_amount_its_own_way() {
        let amounts = [("1890000", "KRW"), ("-1234.5", "USD"), ("0.125", "CHF")];
        let written =
            |language: Language| amounts.map(|(value, code)| language.money(&Money::read(value, code, false).unwrap()));
        assert_eq!(written(Language::English), ["₩1,890,000", "−$1,234.50", "CHF\u{a0}0.125"]);
        assert_eq!(written(Language::Korean), ["1,890,000원", "−US$1,234.50", "CHF\u{a0}0.125"]);
    }
}
