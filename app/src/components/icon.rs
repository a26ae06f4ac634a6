//! Small pictures that say what a colour says, for those who cannot tell the colours apart.

use leptos::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Glyph {
    Check,
    Clock,
    Cross,
    Dot,
    Forward,
    Hand,
    More,
    Pause,
    Pending,
    Question,
    Search,
    Stop,
    Undo,
    Warning,
}

impl Glyph {
    fn strokes(self) -> &'static str {
        match self {
            Self::Check => "M3 8.5 6.5 12 13 4.5",
            Self::Clock => "M8 2a6 6 0 1 0 .01 0M8 5v3.3l2.2 1.4",
            Self::Cross => "M4 4l8 8M12 4l-8 8",
            Self::Dot => "M8 5a3 3 0 1 0 .01 0M8 6.8a1.2 1.2 0 1 0 .01 0M8 8h.01",
            Self::Forward => "M3 8h10M9 4l4 4-4 4",
            Self::Hand => "M8 2.5a2.6 2.6 0 1 0 .01 0M3 14c0-2.7 2.2-4 5-4s5 1.3 5 4",
            Self::More => "M3 7.6a.4.4 0 1 0 .01 0M8 7.6a.4.4 0 1 0 .01 0M13 7.6a.4.4 0 1 0 .01 0",
            Self::Pause => "M5.5 3.5v9M10.5 3.5v9",
            Self::Pending => "M8 2.5a5.5 5.5 0 1 0 .01 0",
            Self::Question => "M5.3 5.7a2.7 2.7 0 1 1 4.1 2.3C8.5 8.6 8 9 8 10M8 13h.01",
            Self::Search => "M7 2.5a4.5 4.5 0 1 0 .01 0M10.5 10.5 14 14",
            Self::Stop => "M4 4h8v8H4zM5.5 5.5h5v5h-5zM7 7h2v2H7z",
            Self::Undo => "M6 3 3 6l3 3M3 6h6.5a3.5 3.5 0 0 1 0 7H6",
            Self::Warning => "M8 2 14.5 13.5h-13zM8 6.5v2.7M8 11.3h.01",
        }
    }
}

#[component]
pub fn Icon(glyph: Glyph) -> impl IntoView {
    view! {
        <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
            <path d=glyph.strokes() />
        </svg>
    }
}
