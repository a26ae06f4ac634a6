## What a customer is told, before the flow's own sentences

customer-in-progress = It is being processed.
customer-delayed = It is taking longer than usual.
customer-undoing = It will not go ahead. Its cancellation is not finished yet.
customer-undone = It did not go ahead.
customer-completed = It has been processed.
customer-closed-by-hand = It was handled by our staff.
customer-unknown = We cannot confirm where it stands at the moment.
