//! Working hours, with holidays.

use chrono::{Datelike, Days, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Weekday, WeekdaySet};
use chrono_tz::Tz;
use model::time::Time;
use serde::Deserialize;

/// The times at which a team is at work. A shift belongs to the day on which it begins.
#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub struct Hours {
    zone: Tz,
    days: WeekdaySet,
    from: NaiveTime,
    /// Over 0 and up to 24 hours, by the clock on the wall.
    length: TimeDelta,
    except: Vec<NaiveDate>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    zone: String,
    days: Option<WrittenDays>,
    from: String,
    to: String,
    #[serde(default)]
    except: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "days such as mon-fri, or a list such as [mon, wed-fri]")]
enum WrittenDays {
    One(String),
    List(Vec<String>),
}

impl TryFrom<Written> for Hours {
    type Error = String;

    fn try_from(Written { zone, days, from, to, except }: Written) -> Result<Self, String> {
        let zone =
            zone.trim().parse().map_err(|_| format!("{zone:?} is no time zone.\nWrite one such as Asia/Seoul."))?;
        let days = match days {
            Some(WrittenDays::One(days)) => weekdays(&days)?,
            Some(WrittenDays::List(days)) => weekdays(&days.join(","))?,
            None => WeekdaySet::ALL,
        };
        let (from, is_to_midnight) = (time_of_day(&from)?, to.trim() == "24:00");
        let length = if is_to_midnight { NaiveTime::MIN } else { time_of_day(&to)? } - from;
        if length.is_zero() && !is_to_midnight {
            return Err("`from` and `to` are the same.\nFor the whole day, write from 00:00 to 24:00.".into());
        }
        let length = if length > TimeDelta::zero() { length } else { length + TimeDelta::days(1) };
        let date =
            |text: &String| text.parse().map_err(|_| format!("{text:?} is no date.\nWrite one such as 2027-01-01."));
        Ok(Self { zone, days, from, length, except: except.iter().map(date).collect::<Result<_, _>>()? })
    }
}

fn time_of_day(text: &str) -> Result<NaiveTime, String> {
    let wrong = |_| format!("{text:?} is no time of day.\nWrite one such as \"09:00\" or \"18:30\".");
    NaiveTime::parse_from_str(text.trim(), "%H:%M").map_err(wrong)
}

fn weekdays(list: &str) -> Result<WeekdaySet, String> {
    let day = |name: &str| {
        let wrong = |_| format!("{name:?} is no day of the week.\nWrite days such as mon-fri, or [mon, wed-fri].");
        name.trim().parse::<Weekday>().map_err(wrong)
    };
    let mut days = WeekdaySet::EMPTY;
    for range in list.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last) = (day(first)?, day(last)?);
        days = days.union(WeekdaySet::ALL.iter(first).take(last.days_since(first) as usize + 1).collect());
    }
    Ok(days)
}

impl Hours {
    /// The first moment at or after `at` that is within the hours.
    pub fn opening(&self, at: Time) -> Time {
        let yesterday = at.with_timezone(&self.zone).date_naive() - Days::new(1);
        let is_worked = |day: &NaiveDate| self.days.contains(day.weekday()) && !self.except.contains(day);
        let mut starts = yesterday.iter_days().filter(is_worked).map(|day| day.and_time(self.from));
        let start = starts.find(|start| at < self.moment(*start + self.length));
        start.map_or(at, |start| at.max(self.moment(start)))
    }

    /// A time that the clocks skip is taken as the moment that they jump.
    fn moment(&self, local: NaiveDateTime) -> Time {
        match self.zone.from_local_datetime(&local).earliest() {
            Some(moment) => moment.to_utc(),
            None => self.moment(local + TimeDelta::minutes(1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn check(hours: Value, cases: &[(&str, &str)]) {
        let hours = Hours::deserialize(hours).unwrap();
        for (at, opening) in cases {
            assert_eq!(hours.opening(at.parse().unwrap()), opening.parse::<Time>().unwrap(), "{at}");
        }
    }

    #[test]
    fn a_night_a_holiday_and_a_weekend_are_waited_out() {
        let office = json!({ "zone": "Asia/Seoul", "days": "mon-fri", "from": "09:00", "to": "18:00", "except": ["2027-01-01"] });
        let cases = [
            ("2026-12-31T05:00:00+09:00", "2026-12-31T09:00:00+09:00"),
            ("2026-12-31T17:59:59+09:00", "2026-12-31T17:59:59+09:00"),
            ("2026-12-31T18:00:00+09:00", "2027-01-04T09:00:00+09:00"),
        ];
        check(office, &cases);
    }

    #[test]
    fn a_night_shift_belongs_to_the_day_on_which_it_begins() {
        let nights = json!({ "zone": "UTC", "days": ["Saturday-sun", "wed"], "from": "22:00", "to": "6:00" });
        let cases =
            [("2027-01-04T05:00:00Z", "2027-01-04T05:00:00Z"), ("2027-01-04T06:00:00Z", "2027-01-06T22:00:00Z")];
        check(nights, &cases);
    }

    #[test]
    fn hours_follow_the_wall_clock_across_daylight_saving() {
        let early = json!({ "zone": "America/New_York", "from": "02:30", "to": "24:00" });
        let cases = [
            ("2027-03-13T00:00:00-05:00", "2027-03-13T02:30:00-05:00"),
            ("2027-03-14T00:00:00-05:00", "2027-03-14T03:00:00-04:00"),
            ("2027-03-15T00:00:00-04:00", "2027-03-15T02:30:00-04:00"),
        ];
        check(early, &cases);
    }
}
