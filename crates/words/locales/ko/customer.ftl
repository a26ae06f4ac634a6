## 고객에게 보내는 문장

customer-in-progress = 처리 중입니다.
customer-delayed = 처리가 평소보다 늦어지고 있습니다.
customer-undoing = 진행되지 않으며, 취소 처리는 아직 끝나지 않았습니다.
customer-undone = 진행되지 않았습니다.
customer-completed = 처리가 완료되었습니다.
customer-closed-by-hand = 담당자가 직접 처리했습니다.
customer-unknown = 지금은 진행 상태를 확인하기 어렵습니다.

## For support

links = 링크
trace-id = 트레이스 ID
related-workflows = 관련 워크플로
related-by = 같은 { $field }
support-cancel = 고객 요청으로 취소
support-ask = 취소 요청
support-will-cancel = 다음 단계는 시작하지 않고, 끝난 단계는 마지막 것부터 되돌립니다. 취소는 철회할 수 없습니다.
support-will-ask = 요청이 케이스로 운영 담당자에게 전달됩니다. 담당자가 조치할 때까지 워크플로는 계속 진행되므로, 고객에게 취소되었다고 안내하지 마세요.
support-request = 취소 요청:
done-cancel = 취소가 기록되었습니다.
done-ask-to-cancel = 요청이 대기열에 등록되었습니다. 아직 취소되지는 않았습니다.
