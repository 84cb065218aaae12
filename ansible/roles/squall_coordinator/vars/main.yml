squall_service: squall-coordinator
