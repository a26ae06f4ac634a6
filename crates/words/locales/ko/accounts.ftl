## Getting in

sign-in = 로그인
field-name = 이름
field-password = 비밀번호
field-new-password = 비밀번호(8자 이상)
setup-title = 관리자 만들기
setup-about = 이 링크는 한 번만 쓸 수 있습니다. 다른 사용자는 관리자가 추가합니다.
setup-submit = 만들고 로그인
demo-welcome = 작은 상점에 주문이 들어오고, 그중 일부에 문제가 생깁니다. 맡을 역할을 고르세요.
demo-support = 주문이 어디까지 진행되었는지, 결제가 되었는지 고객에게 안내합니다.
demo-operator = 무엇이 왜 멈췄는지 확인하고, 고치거나 되돌립니다.
demo-manager = 무엇이 늦어지고 누가 맡고 있는지 살펴봅니다.
role-support = 고객 지원
role-operator = 운영자
role-manager = 매니저
role-admin = 관리자
role-service = 서비스
demo-admin = 사용자와 토큰을 관리하고, 소스가 응답하는지 확인합니다.
sign-in-with-provider = 조직 계정으로 로그인
sign-in-or = 또는 sagadesk 비밀번호로 로그인합니다.
sign-in-again = 다시 시도
password-change = 비밀번호 변경
password-about = 이 브라우저의 로그인은 유지되고, 다른 곳에서는 모두 로그아웃됩니다.
field-old-password = 현재 비밀번호
done-password = 비밀번호를 변경했습니다.
field-password-again = 비밀번호 확인
