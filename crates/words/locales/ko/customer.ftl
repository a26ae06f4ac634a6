## 고객에게 보내는 문장

customer-in-progress = 처리 중입니다.
customer-delayed = 처리가 평소보다 늦어지고 있습니다.
customer-undoing = 진행되지 않으며, 취소 처리는 아직 끝나지 않았습니다.
customer-undone = 진행되지 않았습니다.
customer-completed = 처리가 완료되었습니다.
customer-closed-by-hand = 담당자가 직접 처리했습니다.
customer-unknown = 지금은 진행 상태를 확인하기 어렵습니다.
