## What a customer is told, before the flow's own sentences

customer-in-progress = It is being processed.
customer-delayed = It is taking longer than usual.
customer-undoing = It will not go ahead. Its cancellation is not finished yet.
customer-undone = It did not go ahead.
customer-completed = It has been processed.
customer-closed-by-hand = It was handled by our staff.
customer-unknown = We cannot confirm where it stands at the moment.

## For support

links = Links
trace-id = Trace id
related-workflows = Related workflows
related-by = Same { $field }
support-cancel = Cancel for the customer
support-ask = Ask to cancel
support-will-cancel = No further step begins, and the steps that are done are undone, last first. This cannot be taken back.
support-will-ask = Your request goes to the operators as a case. The workflow goes on until one of them acts, so do not promise that it is cancelled.
support-request = Please cancel:
done-cancel = The cancellation was recorded.
done-ask-to-cancel = Your request is in the queue. Nothing is cancelled yet.
