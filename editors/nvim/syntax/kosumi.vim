if exists("b:current_syntax")
  finish
endif

syntax match kosumiOperator /:-\|[!;]/
syntax match kosumiRelation /\<\K\k*\%(\.\K\k*\)*\ze\s*(/
syntax match kosumiDirective /\k\@<!\.\%(decl\|type\|input\|output\|printsize\|include\|import\|functor\|pragma\|plan\)\>/
syntax match kosumiDirective /\k\@<!\.\%(comp\|init\|override\|once\|limitsize\|lattice\)\>\|^\s*#\s*\w\+/
syntax match kosumiType /\$\K\k*/
syntax match kosumiQualifier /\<choice-domain\>/
syntax match kosumiNumber /\<\%(0x\x\+\|0b[01]\+\|\d\+\%(\.\d\+\)*\)u\?\>/
syntax keyword kosumiType symbol number unsigned float degree
syntax keyword kosumiQualifier as_written in_order eqrel inline magic no_magic overridable
syntax keyword kosumiKeyword count sum mean min max as true false nil test given about
syntax region kosumiString start=/"/ skip=/\\./ end=/"\|$/
syntax region kosumiComment start="/\*" end="\*/" contains=@Spell
syntax match kosumiComment "//.*" contains=@Spell
syntax match kosumiSentence "^\s*///.*" contains=kosumiPlaceholder,@Spell
syntax match kosumiPlaceholder /{[^}]*}/ contained

highlight default link kosumiOperator Operator
highlight default link kosumiRelation Function
highlight default link kosumiDirective PreProc
highlight default link kosumiNumber Number
highlight default link kosumiType Type
highlight default link kosumiQualifier StorageClass
highlight default link kosumiKeyword Keyword
highlight default link kosumiString String
highlight default link kosumiComment Comment
highlight default link kosumiSentence SpecialComment
highlight default link kosumiPlaceholder Identifier

let b:current_syntax = "kosumi"
