use axum::response::Html;
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub fn page(title: &str, content: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Demo shop" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header { a href="/shop" { strong { "Demo shop" } } a href="/" { "Open the desk" } }
                main { h1 { (title) } (content) }
            }
        }
    };
    Html(page.into_string())
}

pub fn table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        div.scrolls {
            table {
                thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
                tbody { (rows) }
            }
        }
    }
}
